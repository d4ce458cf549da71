{{- if not .Values.external }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "jaeger.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "jaeger.config" . | nindent 4 }}
{{- end }}
