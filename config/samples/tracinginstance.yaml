# An in-memory Jaeger with the default limits.
apiVersion: remora.dev/v1alpha1
kind: TracingInstance
metadata:
  name: my-jaeger
spec: {}
