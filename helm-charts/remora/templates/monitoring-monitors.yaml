{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
{{- $labels := merge (include "remora.labels" $ | fromYaml) .labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  # Argo CD's label tracking overwrites a Service's app.kubernetes.io/instance.
  selector:
    matchLabels:
      app.kubernetes.io/name: remora
      remora.dev/component: operator
  endpoints:
    - port: metrics
      interval: {{ .interval | quote }}
      # The alerts and the dashboard select this job.
      relabelings:
        - {action: replace, targetLabel: job, replacement: remora-operator}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $.Release.Name }}-attachers
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      remora.dev/component: attacher
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .interval | quote }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: remora-attacher}
{{- end }}
{{- end }}
