# Remora in every namespace.
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: remora
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: remora
spec:
  name: remora
  channel: candidate
  source: remora
  sourceNamespace: olm
