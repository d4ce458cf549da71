{{- define "remora.egress" -}}
{{- with .Values.networkPolicy -}}
egress:
  - ports:
      {{- range .apiServerPorts }}
      - {port: {{ . }}, protocol: TCP}
      {{- end }}
    {{- with .apiServerTo }}
    to: {{ toJson . }}
    {{- end }}
  # OpenShift's DNS pods listen on 5353.
  - ports:
      - {port: 53, protocol: UDP}
      - {port: 53, protocol: TCP}
      - {port: 5353, protocol: UDP}
      - {port: 5353, protocol: TCP}
  {{- if $.Values.tracing.enabled }}
  - ports: [{port: 4317, protocol: TCP}]
  {{- end }}
  {{- with .extraEgress }}
  {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "remora.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 9443, protocol: TCP}]
      {{- with .webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  {{- include "remora.egress" $ | nindent 2 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}-attacher
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "remora.attacherLabels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "remora.attacherLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    # An app's pod fetches an agent's JAR here, with a key that works once.
    - ports: [{port: 8082, protocol: TCP}]
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  {{- include "remora.egress" $ | nindent 2 }}
{{- if $.Values.tracing.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}-jaeger
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      remora.dev/component: jaeger
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 4317, protocol: TCP}]
      from:
        - podSelector:
            matchExpressions:
              - {key: remora.dev/component, operator: In, values: [operator, attacher]}
{{- end }}
{{- end }}
{{- end }}
