{{- if and .Values.networkPolicy (or .Values.runtime.liveAttach .Values.runtime.guardOnly) }}
# The API server's address and port differ between clusters, so egress is open. The one port serves metrics and the JAR.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "carrier.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "carrier.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports:
    - {port: metrics, protocol: TCP}
  egress:
  - {}
{{- end }}
