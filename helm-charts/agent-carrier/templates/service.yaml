{{- if .Values.runtime.target }}
# Gives each pod that has a certificate a DNS name which the certificate covers.
apiVersion: v1
kind: Service
metadata:
  {{- include "carrier.metadata" (list . "carrier") | nindent 2 }}
spec:
  clusterIP: None
  # An agent registers while its app is still starting.
  publishNotReadyAddresses: true
  selector:
    {{ printf "tls.remora.dev/%s" .Values.runtime.agent | quote }}: "true"
{{- end }}
