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

{{/* Runs the helper in a user's image. It takes a list of the root context and the arguments. */}}
{{- define "carrier.helper" -}}
command:
- /remora/remora-helper
{{- range rest . }}
- {{ . | default "" | replace "$" "$$" | toJson }}
{{- end }}
{{ include "carrier.container" (first .) }}
volumeMounts:
- {name: remora, mountPath: /remora}
{{- /* This mount keeps the token out of that image. */}}
- {name: remora, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
{{- end }}

{{/* The init containers that copy one revision's files. It takes the root context, the revision, a prefix for names, and the JAR's path. */}}
{{- define "carrier.copies" -}}
{{- $root := index . 0 }}{{ $revision := index . 1 }}{{ $prefix := index . 2 }}{{ $jar := index . 3 }}
{{- range $i, $file := $revision.files -}}
- name: {{ $prefix }}file-{{ add1 $i }}
  image: {{ toJson $file.pinned }}
  {{- include "carrier.helper" (list $root "add" (print "--as=" $file.path) $file.from $jar $file.sha256) | nindent 2 }}
{{ end -}}
- name: {{ $prefix }}carrier
  image: {{ toJson $revision.pinned }}
  {{- include "carrier.helper" (list $root "copy" (print "--dir=" ($revision.dir | default "")) (print "--pinned=" ($revision.trusted | default false)) $revision.path $jar $revision.sha256) | nindent 2 }}
{{- end }}
