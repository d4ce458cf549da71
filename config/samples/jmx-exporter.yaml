# Serves each JVM's MBeans as Prometheus metrics, on port 9404 at /metrics.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   remora carrier build jmx_prometheus_javaagent-1.0.1.jar --tag registry.example.com/jmx-exporter:1.0.1 --push
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=jmx-exporter
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: jmx-exporter
  namespace: monitoring
spec:
  preset: jmx-exporter
  targetNamespaces: [shop]
  agent:
    image: registry.example.com/jmx-exporter:1.0.1
    # After an edit of the ConfigMap, set refresh to a new value.
    refresh: "1"
    files:
      - path: rules.yaml
        configMapRef: {name: jmx-exporter, key: rules.yaml}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: jmx-exporter
  namespace: monitoring
data:
  rules.yaml: |
    rules:
      - pattern: java.lang<type=Threading><>ThreadCount
        name: app_threads
        labels: {workload: "${workload.name}"}
