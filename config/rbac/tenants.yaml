# Generated from helm-charts/remora by "make generate". DO NOT EDIT.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    remora.dev/component: operator
  name: remora-edit
rules:
- apiGroups:
  - remora.dev
  resources:
  - javaagents
  - agentcarriers
  - tracinginstances
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - remora.dev
  resources:
  - jvmreports
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    remora.dev/component: operator
  name: remora-view
rules:
- apiGroups:
  - remora.dev
  resources:
  - javaagents
  - agentcarriers
  - jvmreports
  - tracinginstances
  verbs:
  - get
  - list
  - watch
