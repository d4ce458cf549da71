{{- define "carrier.rules" -}}
{{- if .Values.runtime.guard }}
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ .Release.Name }}-tls, {{ .Release.Name }}-credentials]
  verbs: [get]
- apiGroups: [remora.dev]
  resources: [jvmreports]
  verbs: [create, update]
{{- end }}
{{- if .Values.runtime.liveAttach }}
- apiGroups: [""]
  resources: [pods/exec]
  verbs: [get, create]
- apiGroups: [""]
  resources: [pods/ephemeralcontainers]
  verbs: [patch, update]
{{- else if .Values.runtime.files.podNames }}
- apiGroups: [""]
  resources: [pods/exec]
  resourceNames: {{ toJson .Values.runtime.files.podNames }}
  verbs: [get, create]
{{- end }}
{{- end }}
{{- include "rbac.grant" (list . "carrier" .Values.runtime.attacher (include "carrier.rules" . | fromYamlArray)) }}
