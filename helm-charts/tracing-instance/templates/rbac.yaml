{{- with .Values.runtime.secrets }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" . "verbs" (list "get") }}
{{- include "rbac.grant" (list $ "jaeger" $.Values.runtime.attacher (list $rule)) }}
{{- end }}
