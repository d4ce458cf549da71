# https://github.com/prometheus/jmx_exporter, 1.0. Its makers publish no image.
agent:
  path: /agent.jar
  port: 9404
  minJavaVersion: 8
  memory: 32Mi
  heap: 8Mi
  live: true
  reloadsCertificates: false
  check: {port: true}
  args: ${agent.port}:${agent.dir}/rules.yaml
  files:
    # With no rules it exports every MBean.
    - {path: rules.yaml, content: "{}"}
classes: [io.prometheus.jmx.JavaAgent]
threads: [HTTP-Dispatcher]
usesJMX: true
