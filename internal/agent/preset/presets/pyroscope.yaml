# https://github.com/grafana/pyroscope-java. Its makers publish no image.
agent:
  path: /agent.jar
  minJavaVersion: 8
  memory: 64Mi
  heap: 8Mi
  live: false
  reloadsCertificates: false
  properties:
    pyroscope.application.name: ${workload.name}
    pyroscope.labels: namespace=${pod.namespace},pod=${pod.name},container=${container.name}
classes: [io.pyroscope.javaagent.PyroscopeAgent]
threads: [PyroscopeProfilingScheduler]
contact: {urlProperty: pyroscope.server.address}
needsTmp: true
merge: [pyroscope.labels]
withServer:
  pyroscope.server.address: ${server.url}
withCredentials:
  pyroscope.basic.auth.password: ${secret:credentials}
configFile: {property: pyroscope.configuration.file}
server:
  called: true
  addresses: [pyroscope.server.address, pyroscope.adhoc.server.address]
