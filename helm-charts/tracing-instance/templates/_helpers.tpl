{{/* Users' text reaches manifests only through toJson or quote, so it cannot add a field. */}}

{{- define "jaeger.selector" -}}
remora.dev/component: jaeger
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "jaeger.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace | quote }}
labels:
  app.kubernetes.io/part-of: remora
  {{- include "jaeger.selector" . | nindent 2 }}
{{- end }}

{{/*
There is no batch processor, so a span is stored before its sender forgets it. There is no memory
limiter either: only new traces evict old ones, so a store that refused spans would never recover.
*/}}
{{- define "jaeger.config" -}}
{{- /* Queries take no credentials. kubectl port-forward reaches loopback, and needs a right to. */ -}}
{{- $queryHost := ternary "" "127.0.0.1" (or .Values.exposeQuery .Values.runtime.exposeQuery) -}}
service:
  extensions: [jaeger_storage, jaeger_query, healthcheckv2]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: {{ max 20 (int .Values.maxTraces) }}
  jaeger_query:
    # The traces of its own queries would push ours out of the store.
    enable_tracing: false
    storage:
      traces: memory
    http:
      endpoint: "{{ $queryHost }}:16686"
    grpc:
      endpoint: "{{ $queryHost }}:16685"
  healthcheckv2:
    use_v2: true
    http:
      endpoint: ":13133"
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ":4317"
      http:
        endpoint: ":4318"
exporters:
  jaeger_storage_exporter:
    trace_storage: memory
{{- end }}
