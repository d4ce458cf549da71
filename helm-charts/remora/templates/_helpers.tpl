{{/* Takes (list ROOT COMPONENT). No label holds a version or a time, so an upgrade changes only what really changed. */}}
{{- define "remora.componentLabels" -}}
app.kubernetes.io/name: remora
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
remora.dev/component: {{ index . 1 }}
{{- end }}

{{- define "remora.selectorLabels" -}}
{{ include "remora.componentLabels" (list . "operator") }}
{{- end }}

{{- define "remora.labels" -}}
{{ include "remora.selectorLabels" . }}
{{- end }}

{{- define "remora.attacherLabels" -}}
{{ include "remora.componentLabels" (list . "attacher") }}
{{- end }}

{{/* Takes (list ROOT COMPONENT). A mesh proxy would stand between the API server and the webhook, and is of no use to the attacher. */}}
{{- define "remora.podMetadata" -}}
{{- $root := first . }}
{{- $meshLabels := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" "kuma.io/sidecar-injection" "disabled" }}
{{- $annotations := dict "linkerd.io/inject" "disabled" "consul.hashicorp.com/connect-inject" "false"
  "kubectl.kubernetes.io/default-container" (index . 1)
  "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp" -}}
labels:
  {{- merge (include "remora.componentLabels" . | fromYaml) $root.Values.podLabels $meshLabels | toYaml | nindent 2 }}
annotations:
  {{- merge (dict) $root.Values.podAnnotations $annotations | toYaml | nindent 2 }}
{{- end }}

{{/* What the operator's pod and the attacher's have in common. */}}
{{- define "remora.podSpec" -}}
# A Service's variables could be taken for Remora's own, such as WEBHOOK_PORT.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.images.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $field }}
{{ toYaml (dict $field .) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "remora.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 2
  timeoutSeconds: 10
  failureThreshold: 300
readinessProbe:
  httpGet: {path: /readyz, port: health}
  periodSeconds: 5
  timeoutSeconds: 10
  failureThreshold: 6
livenessProbe:
  httpGet: {path: /healthz, port: health}
  periodSeconds: 20
  timeoutSeconds: 15
  failureThreshold: 6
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

{{/* Takes (list ROOT COMPONENT SCOPES) and gives the rules of files/rbac.yaml that apply. */}}
{{- define "remora.rules" -}}
{{- $root := first . }}
{{- $scopes := index . 2 }}
{{- $holds := dict "always" true "liveAttach" $root.Values.liveAttach "ownCertificate" (not $root.Values.webhook.certManager.enabled) }}
{{- $rules := list }}
{{- range get ($root.Files.Get "files/rbac.yaml" | fromYaml) (index . 1) }}
{{- if and (has .scope $scopes) (get $holds (.when | default "always")) }}
{{- $rule := pick . "apiGroups" "resources" "resourceNames" "verbs" }}
{{- if .named }}{{ $_ := set $rule "resourceNames" (list $root.Release.Name) }}{{ end }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- toYaml $rules }}
{{- end }}
