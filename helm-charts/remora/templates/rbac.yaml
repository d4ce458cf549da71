{{- /* Takes (list ROOT COMPONENT KIND NAME NAMESPACE SCOPES) and gives a role, bound to the component's ServiceAccount. */}}
{{- define "remora.role" }}
{{- $root := index . 0 }}
{{- $component := index . 1 }}
{{- $kind := index . 2 }}
{{- $name := index . 3 }}
{{- $metadata := dict "name" $name "labels" (include "remora.componentLabels" (list $root $component) | fromYaml) }}
{{- with index . 4 }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- include "remora.rules" (list $root $component (index . 5)) | nindent 2 }}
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
    name: {{ $root.Release.Name }}{{ if eq $component "attacher" }}-attacher{{ end }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end -}}

{{- range $component, $name := dict "operator" .Release.Name "attacher" (print .Release.Name "-attacher") }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "remora.componentLabels" (list $ $component) | nindent 4 }}
{{- include "remora.role" (list $ $component "Role" (print $name "-leader") $.Release.Namespace (list "own")) }}
{{- if $.Values.watchNamespaces }}
{{- include "remora.role" (list $ $component "ClusterRole" $name "" (list "cluster")) }}
{{- range include "remora.namespaces" $ | fromJsonArray }}
{{- include "remora.role" (list $ $component "Role" $name . (list "watched")) }}
{{- end }}
{{- else }}
{{- include "remora.role" (list $ $component "ClusterRole" $name "" (list "cluster" "watched")) }}
{{- end }}
{{- end }}
