{{/* No label holds a version or a time, so an upgrade changes only what really changed. */}}
{{- define "remora.selectorLabels" -}}
app.kubernetes.io/name: remora
app.kubernetes.io/instance: {{ .Release.Name | quote }}
remora.dev/component: operator
{{- end }}

{{- define "remora.labels" -}}
{{ include "remora.selectorLabels" . }}
{{- end }}

{{/* No UID is named: the image has one, and OpenShift assigns its own. */}}
{{- define "remora.containerSecurityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{/* Takes (list ROOT IMAGE) and applies the registry prefix, by the rule of internal/agent/images. */}}
{{- define "remora.image" -}}
{{- $prefix := (index . 0).Values.images.registryPrefix | trimSuffix "/" }}
{{- $image := index . 1 }}
{{- if and $prefix (not (hasPrefix (print $prefix "/") $image)) }}
{{- $prefix }}/{{ regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $image "" }}
{{- else }}
{{- $image }}
{{- end }}
{{- end }}

{{- define "remora.operatorImage" -}}
{{ include "remora.image" (list . (.Values.images.remora | default (print "remora.dev/remora:" .Chart.AppVersion))) }}
{{- end }}

{{/* The namespaces that get a Role, as a JSON list. */}}
{{- define "remora.namespaces" -}}
{{ append .Values.watchNamespaces .Release.Namespace | uniq | sortAlpha | toJson }}
{{- end }}

{{/* Takes (list ROOT SCOPE...) and gives the rules of files/rbac.yaml that apply. */}}
{{- define "remora.rules" -}}
{{- $root := first . }}
{{- $scopes := rest . }}
{{- $holds := dict "always" true "liveAttach" $root.Values.liveAttach "ownCertificate" (not $root.Values.webhook.certManager.enabled) }}
{{- $rules := list }}
{{- range ($root.Files.Get "files/rbac.yaml" | fromYaml).rules }}
{{- if and (has .scope $scopes) (get $holds (.when | default "always")) }}
{{- $rule := pick . "apiGroups" "resources" "resourceNames" "verbs" }}
{{- if .named }}{{ $_ := set $rule "resourceNames" (list $root.Release.Name) }}{{ end }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- toYaml $rules }}
{{- end }}
