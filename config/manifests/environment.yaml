# Generated from helm-charts/remora by "make generate". DO NOT EDIT.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: remora
  namespace: remora-system
spec:
  template:
    spec:
      containers:
      - env:
        - name: WATCH_NAMESPACE
        - name: RELATED_IMAGE_CRYOSTAT
          value: quay.io/cryostat/cryostat-agent-init:0.7.0
        - name: RELATED_IMAGE_DATADOG
          value: gcr.io/datadoghq/dd-lib-java-init:v1.68.1
        - name: RELATED_IMAGE_ELASTIC
          value: docker.elastic.co/observability/apm-agent-java:1.55.1
        - name: RELATED_IMAGE_NEWRELIC
          value: docker.io/newrelic/newrelic-java-init:8.19.0
        - name: RELATED_IMAGE_OPENTELEMETRY
          value: ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-java:2.27.0
        name: operator
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: remora-attacher
  namespace: remora-system
spec:
  template:
    spec:
      containers:
      - env:
        - name: WATCH_NAMESPACE
        name: attacher
