# https://github.com/open-telemetry/opentelemetry-java-instrumentation
agent:
  image: ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-java:2.27.0
  path: /javaagent.jar
  minJavaVersion: 8
  memory: 96Mi
  heap: 24Mi
  # It loads into a running JVM, but its makers do not support that.
  live: false
  reloadsCertificates: false
  properties:
    # The service's name is an attribute here, so the app's own wins wherever it is set.
    otel.resource.attributes: "service.name=${workload.name},\
      service.instance.id=${pod.namespace}.${pod.name}.${container.name},\
      k8s.namespace.name=${pod.namespace},\
      k8s.${workload.lowerKind}.name=${workload.name},\
      k8s.pod.name=${pod.name},\
      k8s.pod.uid=${pod.uid},\
      k8s.container.name=${container.name},\
      k8s.node.name=${node.name}"
  tlsProperties:
    otel.exporter.otlp.certificate: ${secrets.dir}/ca.crt
    otel.exporter.otlp.client.certificate: ${secrets.dir}/tls.crt
    otel.exporter.otlp.client.key: ${secrets.dir}/tls.key
classes: [io.opentelemetry.javaagent.OpenTelemetryAgent]
# One for each signal, since any of them may be turned off.
threads: [BatchSpanProcessor_WorkerThread, PeriodicMetricReader, BatchLogRecordProcessor_WorkerThread, prometheus-http]
contact: {urlProperty: otel.exporter.otlp.endpoint}
merge: [otel.resource.attributes]
attributes: {prefix: resource.opentelemetry.io/, property: otel.resource.attributes}
withServer:
  otel.exporter.otlp.endpoint: ${server.url}
withCredentials:
  otel.exporter.otlp.headers: ${secret:credentials}
configFile: {property: otel.javaagent.configuration-file}
server:
  called: true
  addresses:
    - otel.exporter.otlp.endpoint
    - otel.exporter.otlp.traces.endpoint
    - otel.exporter.otlp.metrics.endpoint
    - otel.exporter.otlp.logs.endpoint
