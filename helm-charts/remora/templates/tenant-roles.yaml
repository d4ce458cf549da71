{{- /* Neither role writes a status or a report: the webhook and the attacher trust what is there. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-edit
  labels:
    {{- include "remora.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [remora.dev]
    resources: [javaagents, agentcarriers, tracinginstances]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [remora.dev]
    resources: [jvmreports]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels:
    {{- include "remora.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    {{- end }}
rules:
  - apiGroups: [remora.dev]
    resources: [javaagents, agentcarriers, jvmreports, tracinginstances]
    verbs: [get, list, watch]
