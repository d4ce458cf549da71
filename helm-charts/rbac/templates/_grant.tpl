{{/* Takes (list ROOT COMPONENT ACCOUNT RULES), and gives a Role and its binding, both named after the release. With no rules it gives nothing. */}}
{{- define "rbac.grant" -}}
{{- $release := (index . 0).Release }}
{{- $labels := dict "app.kubernetes.io/part-of" "remora" "remora.dev/component" (index . 1) }}
{{- $metadata := dict "name" $release.Name "namespace" $release.Namespace "labels" $labels }}
{{- $account := index . 2 }}
{{- with index . 3 }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules: {{ toJson . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $release.Name }}
subjects:
- kind: ServiceAccount
  name: {{ toJson $account.name }}
  namespace: {{ toJson $account.namespace }}
{{- end }}
{{- end }}
