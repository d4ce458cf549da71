{{- with .Values.monitoring.dashboard }}
{{- $json := $.Files.Get "files/monitoring/dashboard.json" | trim }}
{{- $labels := merge (include "remora.labels" $ | fromYaml) .labels }}
{{- if and .enabled (eq .kind "ConfigMap") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge $labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  remora.json: |
    {{- $json | nindent 4 }}
{{- else if .enabled }}
{{- $selector := dict "matchLabels" (.instanceLabels | default (dict "dashboards" "grafana")) }}
{{- /* An instanceSelector is immutable, so other labels need other objects. */}}
{{- $suffix := ternary (print "-" (toJson $selector | sha256sum | trunc 8)) "" (ne (toJson $selector.matchLabels) `{"dashboards":"grafana"}`) }}
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
metadata:
  name: {{ $.Release.Name }}{{ $suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  allowCrossNamespaceImport: true
  instanceSelector: {{ toJson $selector }}
  json: |
    {{- $json | nindent 4 }}
{{- $ownJaeger := and $.Values.tracing.enabled $.Values.tracing.provisionOwnInstance (not $.Values.tracing.endpoint) }}
{{- if or .jaegerURL $ownJaeger }}
---
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDatasource
metadata:
  name: {{ $.Release.Name }}-jaeger{{ $suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  allowCrossNamespaceImport: true
  instanceSelector: {{ toJson $selector }}
  datasource:
    name: {{ $.Release.Name }}-jaeger
    type: jaeger
    access: proxy
    url: {{ .jaegerURL | default (printf "http://%s:16686" (include "remora.jaegerHost" $.Release.Namespace)) | quote }}
{{- end }}
{{- end }}
{{- end }}
