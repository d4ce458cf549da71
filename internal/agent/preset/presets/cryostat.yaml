# https://github.com/cryostatio/cryostat-agent, 0.5 to 0.7
agent:
  image: quay.io/cryostat/cryostat-agent-init:0.7.0
  path: /cryostat/agent/cryostat-agent-shaded.jar
  port: 9977
  minJavaVersion: 11
  memory: 64Mi
  live: true
  reloadsCertificates: false
  # The agent starts on a thread of its own, and only logs a failure.
  check: {port: true}
  properties:
    cryostat.agent.baseuri: ${server.url}
    # The default refuses a Service whose address is outside the private ranges.
    cryostat.agent.baseuri-range: public
    cryostat.agent.app.name: ${pod.name}
    cryostat.agent.callback: ${callback.url}
    cryostat.agent.webserver.port: ${agent.port}
    cryostat.agent.api.writes-enabled: "true"
    # The default sends the app's ServiceAccount token.
    cryostat.agent.authorization.type: none
    cryostat.agent.harvester.exit.max-age-ms: "30000"
    cryostat.agent.harvester.exit.max-size-b: "20971520"
    cryostat.agent.publish.fill-strategy: KUBERNETES
    cryostat.agent.publish.context.namespace: ${pod.namespace}
    cryostat.agent.publish.context.nodetype: Pod
    cryostat.agent.publish.context.name: ${pod.name}
    io.cryostat.agent.shaded.org.slf4j.simpleLogger.defaultLogLevel: warn
  tlsProperties:
    cryostat.agent.webclient.tls.client-auth.cert.path: ${secrets.dir}/tls.crt
    cryostat.agent.webclient.tls.client-auth.key.path: ${secrets.dir}/tls.key
    cryostat.agent.webclient.tls.client-auth.key.encoding: PKCS8
    cryostat.agent.webserver.tls.cert.file: ${secrets.dir}/tls.crt
    cryostat.agent.webserver.tls.key.path: ${secrets.dir}/tls.key
    cryostat.agent.webserver.tls.key.encoding: PKCS8
    # The agent reads only the first certificate of a file.
    cryostat.agent.webclient.tls.truststore.cert[0].path: ${secrets.dir}/ca-0.crt
    cryostat.agent.webclient.tls.truststore.cert[0].type: X.509
    cryostat.agent.webclient.tls.truststore.cert[0].alias: remora-0
    cryostat.agent.webclient.tls.truststore.cert[1].path: ${secrets.dir}/ca-1.crt
    cryostat.agent.webclient.tls.truststore.cert[1].type: X.509
    cryostat.agent.webclient.tls.truststore.cert[1].alias: remora-1
    cryostat.agent.webclient.tls.truststore.cert[2].path: ${secrets.dir}/ca-2.crt
    cryostat.agent.webclient.tls.truststore.cert[2].type: X.509
    cryostat.agent.webclient.tls.truststore.cert[2].alias: remora-2
    cryostat.agent.webclient.tls.truststore.cert[3].path: ${secrets.dir}/ca-3.crt
    cryostat.agent.webclient.tls.truststore.cert[3].type: X.509
    cryostat.agent.webclient.tls.truststore.cert[3].alias: remora-3
withPlainServer:
  cryostat.agent.webclient.tls.required: "false"
# The agent has no file option of its own, and its library's would also be read by a Quarkus app.
withCredentials:
  cryostat.agent.authorization: ${secret:credentials}
server:
  called: true
  addresses: [cryostat.agent.baseuri]
  trustDir: /truststore
  images: [cryostat, cryostat-rhel9]
  agentVersions:
    4.0.0: 0.5.0
    4.0.1: 0.5.1
    4.0.2: 0.5.2
    4.0.3: 0.5.3
    4.1.0: 0.6.0
    4.1.1: 0.6.1
    4.2.0: 0.7.0
