# https://github.com/jolokia/jolokia, the JVM agent of 2.6. Its makers publish no image.
agent:
  path: /agent.jar
  port: 8778
  minJavaVersion: 17
  memory: 24Mi
  heap: 4Mi
  live: true
  reloadsCertificates: true
  # The agent starts on a thread of its own, and sets this property once it listens.
  check: {property: jolokia.agent}
  properties:
    # Without TLS it keeps to loopback: whoever reaches Jolokia controls the JVM.
    jolokia.port: ${agent.port}
    jolokia.discoveryEnabled: "false"
  tlsProperties:
    jolokia.host: 0.0.0.0
    jolokia.protocol: https
    jolokia.serverCert: ${secrets.dir}/tls.crt
    jolokia.serverKey: ${secrets.dir}/tls.key
    jolokia.caCert: ${secrets.dir}/ca.crt
    jolokia.useSslClientAuthentication: "true"
    # The agents of other namespaces have certificates of the same CA.
    jolokia.clientPrincipal: o=remora-server
    jolokia.useCertificateReload: "30"
classes: [org.jolokia.jvmagent.JvmAgent]
withCredentials:
  jolokia.user: jolokia
  jolokia.password: ${secret:credentials}
  jolokia.authMatch: all
configFile: {arg: config, prefix: jolokia.}
