# https://github.com/DataDog/dd-trace-java
agent:
  image: gcr.io/datadoghq/dd-lib-java-init:v1.68.1
  path: /datadog-init/package/dd-java-agent.jar
  minJavaVersion: 8
  memory: 72Mi
  heap: 32Mi
  live: true
  reloadsCertificates: false
  properties:
    dd.service: ${workload.name}
    # Datadog's Agent is a DaemonSet with this host port.
    dd.trace.agent.url: http://${node.host}:8126
classes: [datadog.trace.bootstrap.AgentPreCheck, datadog.trace.bootstrap.AgentBootstrap]
threads: [dd-trace-processor]
contact: {urlProperty: dd.trace.agent.url}
needsTmp: true
when:
  # The URL would win over these.
  dd.agent.host: {dd.trace.agent.url: ""}
  dd.trace.agent.port: {dd.trace.agent.url: ""}
withServer:
  dd.trace.agent.url: ${server.url}
server:
  called: true
