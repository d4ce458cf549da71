apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora-metrics
spec:
  ports:
  - name: metrics
    port: 8080
    protocol: TCP
    targetPort: metrics
  selector:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
status:
  loadBalancer: {}
