{{- /* Takes (list ROOT KIND NAME NAMESPACE SCOPES) and gives a role with its binding. */}}
{{- define "remora.role" }}
{{- $root := index . 0 }}
{{- $kind := index . 1 }}
{{- $name := index . 2 }}
{{- $metadata := dict "name" $name "labels" (include "remora.labels" $root | fromYaml) }}
{{- with index . 3 }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- include "remora.rules" (prepend (index . 4) $root) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $root.Release.Name }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" . | nindent 4 }}
{{- include "remora.role" (list . "Role" (print .Release.Name "-leader") .Release.Namespace (list "own")) }}
{{- if .Values.watchNamespaces }}
{{- include "remora.role" (list . "ClusterRole" .Release.Name "" (list "cluster")) }}
{{- range include "remora.namespaces" . | fromJsonArray }}
{{- include "remora.role" (list $ "Role" $.Release.Name . (list "watched")) }}
{{- end }}
{{- else }}
{{- include "remora.role" (list . "ClusterRole" .Release.Name "" (list "cluster" "watched")) }}
{{- end }}
