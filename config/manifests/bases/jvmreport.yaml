# OperatorHub wants an example of each kind. Only Remora writes this one.
apiVersion: remora.dev/v1alpha1
kind: JVMReport
metadata:
  name: deployment-shop
spec:
  workload: Deployment/shop
