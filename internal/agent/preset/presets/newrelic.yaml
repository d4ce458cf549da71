# https://github.com/newrelic/newrelic-java-agent
agent:
  image: docker.io/newrelic/newrelic-java-init:8.19.0
  path: /newrelic-agent.jar
  minJavaVersion: 8
  memory: 96Mi
  heap: 48Mi
  live: false
  reloadsCertificates: false
  properties:
    newrelic.config.app_name: ${workload.name}
    newrelic.config.log_file_name: STDOUT
    newrelic.tempdir: ${work.dir}
classes: [com.newrelic.bootstrap.BootstrapAgent]
threads: [New Relic Sampler Service]
contact: {thread: New Relic Harvest Service}
withServer:
  newrelic.config.host: ${server.host}
  newrelic.config.port: ${server.port}
credentialFiles:
  - path: newrelic.yml
    content: |
      common:
        license_key: '${secret:credentials}'
server:
  called: true
  # The second stands for the variable NEW_RELIC_HOST.
  addresses: [newrelic.config.host, new.relic.host]
