{{/* Users' text reaches manifests only through toJson or quote, so it cannot add a field. */}}

{{- define "carrier.selector" -}}
remora.dev/component: attacher
remora.dev/carrier: {{ .Values.runtime.agent | quote }}
{{- end }}

{{- define "carrier.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace | quote }}
labels:
  app.kubernetes.io/part-of: remora
  {{- include "carrier.selector" . | nindent 2 }}
{{- end }}

{{- define "carrier.container" -}}
imagePullPolicy: IfNotPresent
resources: {{ toJson .Values.runtime.pod.resources }}
securityContext: {{ toJson .Values.runtime.pod.securityContext }}
{{- end }}
