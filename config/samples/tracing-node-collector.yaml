# A collector on every node, which the operator reaches by host IP. Set FORWARD_TO below, apply
# this in a namespace whose Pod Security level allows a hostPort, and install Remora with:
#
#   --set 'tracing.endpoint=$(HOST_IP):4317'
#
# A hostPort is open to whatever can reach the node.
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-collector
data:
  config.yaml: |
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
            endpoint: ":4317"
    exporters:
      otlp:
        endpoint: ${env:FORWARD_TO}
        tls:
          insecure: true
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-collector
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: node-collector
  template:
    metadata:
      labels:
        app.kubernetes.io/name: node-collector
    spec:
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: collector
          image: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
          args: [--config=/etc/collector/config.yaml]
          env:
            - name: FORWARD_TO
              value: jaeger.monitoring.svc:4317
          ports:
            - {name: grpc-otlp, containerPort: 4317, hostPort: 4317, protocol: TCP}
          resources:
            requests: {cpu: 10m, memory: 48Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/collector, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: node-collector
