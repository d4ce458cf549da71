{{/*
The operator is configured by variables alone, because an OLM Subscription cannot set arguments.
The user's come first, so that the chart's can refer to them.
*/}}
{{- define "remora.env" -}}
{{- $v := .Values }}
{{- $dashboard := $v.monitoring.dashboard }}
{{- $grafanaReadsJaeger := and $dashboard.enabled (eq $dashboard.kind "GrafanaDashboard") (not $dashboard.jaegerURL) }}
{{- $settings := dict
  "WATCH_NAMESPACE" ($v.watchNamespaces | uniq | sortAlpha | join ",")
  "PUBLISHER_NAMESPACES" ($v.publisherNamespaces | uniq | sortAlpha | join ",")
  "EXPOSE_JAEGER_QUERY" (ternary "true" "" (or $v.tracing.exposeQuery $grafanaReadsJaeger))
  "LIVE_ATTACH" (toString $v.liveAttach)
  "DELIVERY" $v.delivery
  "LOG_LEVEL" $v.logLevel
  "WEBHOOK_SERVICE" (print .Release.Name "-webhook")
  "WEBHOOK_CONFIGURATION" .Release.Name
  "TRACING_ENABLED" (toString $v.tracing.enabled)
  "PROVISION_OWN_INSTANCE" (toString $v.tracing.provisionOwnInstance)
  "JAEGER_AGENT_HOSTPORT" $v.tracing.endpoint
  "TRACING_SIDECAR_ADDRESS" (ternary "127.0.0.1:4317" "" $v.tracing.sidecar.enabled)
  "TRACING_RELAY_ADDRESS" (ternary (print .Release.Name "-relay.$(POD_NAMESPACE).svc:4319") "" $v.tracing.enabled)
  "RELATED_IMAGE_REMORA" (include "remora.operatorImage" .)
  "RELATED_IMAGE_JAEGER" (include "remora.image" (list . $v.images.jaeger))
  "IMAGE_REGISTRY_PREFIX" $v.images.registryPrefix
  "IMAGE_PULL_SECRETS" (join "," $v.images.pullSecrets)
  "HTTP_PROXY" $v.proxy.httpProxy
  "HTTPS_PROXY" $v.proxy.httpsProxy
  "NO_PROXY" $v.proxy.noProxy
}}
{{- range $preset, $image := $v.images.presets }}
{{- $_ := set $settings (print "RELATED_IMAGE_" (upper $preset | replace "-" "_")) $image }}
{{- end -}}
- name: POD_NAMESPACE
  valueFrom:
    fieldRef:
      fieldPath: metadata.namespace
- name: HOST_IP
  valueFrom:
    fieldRef:
      fieldPath: status.hostIP
{{- range $v.env }}
{{- if has .name (list "POD_NAMESPACE" "HOST_IP") }}{{ fail (print "env: the chart sets " .name ", so leave it out") }}{{ end }}
{{- $_ := unset $settings .name }}
{{ toYaml (list .) }}
{{- end }}
{{- range $name, $value := $settings }}
{{- if $value }}
- name: {{ $name }}
  value: {{ $value | quote }}
{{- end }}
{{- end }}
{{- end }}
