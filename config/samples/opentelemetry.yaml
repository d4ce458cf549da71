# Sends the telemetry of annotated workloads to a collector. This agent loads only at start.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=opentelemetry
#   kubectl rollout restart -n shop deployment/shop
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: opentelemetry
  namespace: monitoring
spec:
  preset: opentelemetry
  server:
    # OTLP over HTTP.
    url: http://otel-collector.monitoring.svc:4318
  targetNamespaces: [shop]
  agent:
    properties:
      otel.resource.attributes: deployment.environment.name=production
