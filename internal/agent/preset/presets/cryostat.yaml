# https://github.com/cryostatio/cryostat-agent, 0.5 to 0.7
agent:
  image: quay.io/cryostat/cryostat-agent-init:0.7.0
  path: /cryostat/agent/cryostat-agent-shaded.jar
  port: 9977
  minJavaVersion: 11
  memory: 112Mi
  heap: 16Mi
  live: true
  reloadsCertificates: false
  check: {port: true}
  properties:
    cryostat.agent.baseuri: ${server.url}
    # The default refuses a Service whose address is outside the private ranges.
    cryostat.agent.baseuri-range: public
    cryostat.agent.app.name: ${pod.name}
    cryostat.agent.callback: ${callback.url}
    # These win over the URL above, and the first name that resolves counts. The agent takes no IPv6 address.
    cryostat.agent.callback.scheme: http
    cryostat.agent.callback.host-name: ${pod.ipv4},${callback.podHost}
    cryostat.agent.callback.port: ${agent.port}
    cryostat.agent.webserver.port: ${agent.port}
    cryostat.agent.api.writes-enabled: "true"
    # The default sends the app's ServiceAccount token.
    cryostat.agent.authorization.type: none
    # With TERM, the agent holds the app's shutdown back until its server has answered.
    cryostat.agent.exit.signals: INT
    cryostat.agent.harvester.exit.max-age-ms: "30000"
    cryostat.agent.harvester.exit.max-size-b: "20971520"
    cryostat.agent.publish.fill-strategy: KUBERNETES
    cryostat.agent.publish.context.namespace: ${pod.namespace}
    cryostat.agent.publish.context.nodetype: Pod
    cryostat.agent.publish.context.name: ${pod.name}
    io.cryostat.agent.shaded.org.slf4j.simpleLogger.defaultLogLevel: warn
    # Only this logger tells the state of the registration. With its stream cached, the launcher goes on hearing it.
    io.cryostat.agent.shaded.org.slf4j.simpleLogger.log.io.cryostat.agent.Agent: debug
    io.cryostat.agent.shaded.org.slf4j.simpleLogger.cacheOutputStream: "true"
  tlsProperties:
    cryostat.agent.callback.scheme: https
    cryostat.agent.callback.host-name: ${callback.host},${callback.podHost}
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
classes: [io.cryostat.agent.Agent]
threads: [cryostat-agent-worker]
contact:
  urlProperty: cryostat.agent.baseuri
  logProperty: io.cryostat.agent.shaded.org.slf4j.simpleLogger.log.io.cryostat.agent.Agent
  log:
    # A publication that the server refuses still passes through REGISTERED.
    reached: "Registration state: PUBLISHED"
    lost: ["Registration state: UNREGISTERED", "Registration state: COOLDOWN"]
    failed: Agent startup failure
    hidden: "DEBUG io.cryostat.agent.Agent - "
needsTmp: true
usesJMX: true
when:
  cryostat.agent.callback:
    cryostat.agent.callback.host-name: ""
  # The harvester's last upload needs the time before the app's shutdown.
  cryostat.agent.harvester.template:
    cryostat.agent.exit.signals: INT,TERM
    cryostat.agent.exit.deregistration.timeout-ms: "1000"
    cryostat.agent.webclient.response.timeout-ms: "3000"
withPlainServer:
  cryostat.agent.webclient.tls.required: "false"
# The agent has no file option of its own, and its library's would also be read by a Quarkus app.
withCredentials:
  cryostat.agent.authorization: ${secret:credentials}
server:
  called: true
  ownTLS: cryostat.agent.webclient.tls.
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
