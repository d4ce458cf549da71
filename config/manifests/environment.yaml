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
        - name: RELATED_IMAGE_OPENTELEMETRY
          value: ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-java:2.27.0
        name: operator
