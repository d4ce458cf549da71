{{- define "rbac.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace | quote }}
labels:
  app.kubernetes.io/part-of: remora
  remora.dev/component: {{ .Values.component | quote }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "rbac.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "rbac.metadata" . | nindent 2 }}
rules: {{ tpl (toJson (concat .Values.rules .Values.execRules)) . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "rbac.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}
subjects:
- kind: ServiceAccount
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
