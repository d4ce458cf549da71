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
        - name: TRACING_SIDECAR_ADDRESS
          value: 127.0.0.1:4317
        name: operator
      - args:
        - --config=env:COLLECTOR_CONFIG
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOST_IP
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
        - name: JAEGER_AGENT_HOSTPORT
          value: remora-tracing-default.$(POD_NAMESPACE).svc:4317
        - name: COLLECTOR_CONFIG
          value: |
            service:
              pipelines:
                traces:
                  receivers: [otlp]
                  exporters: [otlp]
              telemetry:
                metrics:
                  level: none
            receivers:
              otlp:
                protocols:
                  grpc:
                    endpoint: 127.0.0.1:4317
            exporters:
              otlp:
                endpoint: ${env:JAEGER_AGENT_HOSTPORT}
                tls:
                  insecure: true
                sending_queue:
                  num_consumers: 1
                  queue_size: 100
                retry_on_failure:
                  initial_interval: 1s
                  max_interval: 5s
                  max_elapsed_time: 0
        image: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 6
        name: collector
        resources:
          limits:
            memory: 128Mi
          requests:
            cpu: 10m
            memory: 48Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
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
        - name: TRACING_SIDECAR_ADDRESS
          value: 127.0.0.1:4317
        name: attacher
      - args:
        - --config=env:COLLECTOR_CONFIG
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOST_IP
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
        - name: JAEGER_AGENT_HOSTPORT
          value: remora-tracing-default.$(POD_NAMESPACE).svc:4317
        - name: COLLECTOR_CONFIG
          value: |
            service:
              pipelines:
                traces:
                  receivers: [otlp]
                  exporters: [otlp]
              telemetry:
                metrics:
                  level: none
            receivers:
              otlp:
                protocols:
                  grpc:
                    endpoint: 127.0.0.1:4317
            exporters:
              otlp:
                endpoint: ${env:JAEGER_AGENT_HOSTPORT}
                tls:
                  insecure: true
                sending_queue:
                  num_consumers: 1
                  queue_size: 100
                retry_on_failure:
                  initial_interval: 1s
                  max_interval: 5s
                  max_elapsed_time: 0
        image: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 6
        name: collector
        resources:
          limits:
            memory: 128Mi
          requests:
            cpu: 10m
            memory: 48Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
