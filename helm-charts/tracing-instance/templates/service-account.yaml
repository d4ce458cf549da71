{{- if not .Values.external }}
{{- /* The namespace's default account may hold rights, or a cloud identity, that an image of the spec's must not get. */}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "jaeger.metadata" . | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
