apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora-relay
spec:
  ports:
  - name: grpc-relay
    port: 4319
    protocol: TCP
    targetPort: 4319
  selector:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
status:
  loadBalancer: {}
