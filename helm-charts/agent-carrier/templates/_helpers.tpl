{{/* Users' text reaches manifests only through toJson or quote, so it cannot add a field. */}}

{{/* Takes (list ROOT COMPONENT). */}}
{{- define "carrier.labels" -}}
remora.dev/component: {{ index . 1 }}
remora.dev/carrier: {{ (first .).Values.runtime.agent | quote }}
{{- end }}

{{/* Takes (list ROOT COMPONENT). */}}
{{- define "carrier.metadata" -}}
name: {{ (first .).Release.Name }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  app.kubernetes.io/part-of: remora
  {{- include "carrier.labels" . | nindent 2 }}
{{- end }}

{{- define "carrier.container" -}}
imagePullPolicy: IfNotPresent
resources: {{ toJson .Values.runtime.files.pod.resources }}
securityContext: {{ toJson .Values.runtime.files.pod.securityContext }}
{{- end }}

{{/* Runs the helper, and nothing else, in a user's image. Takes (list ROOT ARGUMENT...). */}}
{{- define "carrier.helper" -}}
command:
- /remora/remora-helper
{{- range rest . }}
- {{ . | default "" | replace "$" "$$" | toJson }}
{{- end }}
{{ include "carrier.container" (first .) }}
volumeMounts:
- {name: remora, mountPath: /remora}
{{- end }}
