apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: remora
      app.kubernetes.io/name: remora
      remora.dev/component: operator
  unhealthyPodEvictionPolicy: AlwaysAllow
