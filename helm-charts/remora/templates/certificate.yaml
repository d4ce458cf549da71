{{- with .Values.webhook.certManager }}
{{- if .enabled }}
{{- $name := print $.Release.Name "-webhook" }}
{{- if not .issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" $ | nindent 4 }}
spec:
  selfSigned: {}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" $ | nindent 4 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames:
    - {{ $name }}.{{ $.Release.Namespace }}.svc
  issuerRef:
    {{- toYaml (.issuerRef | default (dict "name" $name "kind" "Issuer")) | nindent 4 }}
{{- end }}
{{- end }}
