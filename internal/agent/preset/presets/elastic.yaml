# https://github.com/elastic/apm-agent-java
agent:
  image: docker.elastic.co/observability/apm-agent-java:1.55.1
  path: /usr/agent/elastic-apm-agent.jar
  minJavaVersion: 8
  memory: 72Mi
  heap: 40Mi
  live: true
  reloadsCertificates: false
  check: {property: ElasticApm.attached}
  properties:
    elastic.apm.service_name: ${workload.name}
classes: [co.elastic.apm.agent.premain.AgentMain]
contact: {urlProperty: elastic.apm.server_url}
needsTmp: true
withServer:
  elastic.apm.server_url: ${server.url}
withCredentials:
  elastic.apm.secret_token: ${secret:credentials}
configFile: {property: elastic.apm.config_file, prefix: elastic.apm.}
server:
  called: true
  addresses: [elastic.apm.server_url, elastic.apm.server_urls]
