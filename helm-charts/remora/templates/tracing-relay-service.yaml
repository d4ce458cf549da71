{{- if .Values.tracing.enabled }}
{{- /* Attachers send spans here when the collector needs credentials, or is local to the operator. */}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-relay
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "remora.selectorLabels" . | nindent 4 }}
  ports:
    - {name: grpc-relay, port: 4319, targetPort: 4319, protocol: TCP}
{{- end }}
