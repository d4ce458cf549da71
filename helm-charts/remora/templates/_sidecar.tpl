{{/* The host of the Jaeger that the operator provisions. Takes the namespace. */}}
{{- define "remora.jaegerHost" -}}
remora-tracing-default.{{ . }}.svc
{{- end }}

{{/*
The sidecar never gives up on a span: once its queue is full it refuses more, and the operator's
own queue holds and counts them.
*/}}
{{- define "remora.sidecar.config" -}}
service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlp]
  telemetry:
    metrics:
      level: none
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
exporters:
  otlp:
    endpoint: ${env:JAEGER_AGENT_HOSTPORT}
    tls:
      insecure: true
    sending_queue:
      num_consumers: 1
      queue_size: 100
    retry_on_failure:
      initial_interval: 1s
      max_interval: 5s
      max_elapsed_time: 0
{{- end }}

{{/*
Its configuration is a variable, so that the container is all that a kustomization or a CSV needs.
It has no probe: a collector's health must not take the webhook out of service.
*/}}
{{- define "remora.sidecar.container" -}}
{{- $endpoint := dict "name" "JAEGER_AGENT_HOSTPORT" "value" (.Values.tracing.endpoint | default (print (include "remora.jaegerHost" "$(POD_NAMESPACE)") ":4317")) }}
{{- range .Values.env }}
{{- if eq .name "JAEGER_AGENT_HOSTPORT" }}{{ $endpoint = . }}{{ end }}
{{- end -}}
- name: collector
  image: {{ include "remora.image" (list . .Values.images.jaeger) | quote }}
  imagePullPolicy: {{ .Values.images.pullPolicy }}
  args: ["--config=env:COLLECTOR_CONFIG"]
  env:
    - name: POD_NAMESPACE
      valueFrom:
        fieldRef:
          fieldPath: metadata.namespace
    - name: HOST_IP
      valueFrom:
        fieldRef:
          fieldPath: status.hostIP
    - {{ toJson $endpoint }}
    - name: COLLECTOR_CONFIG
      value: |
        {{- include "remora.sidecar.config" . | nindent 8 }}
  # It outlives the other container, which sends its last spans as it stops.
  lifecycle:
    preStop:
      sleep: {seconds: 6}
  resources:
    {{- toYaml .Values.tracing.sidecar.resources | nindent 4 }}
  securityContext:
    {{- include "remora.containerSecurityContext" . | nindent 4 }}
  terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
