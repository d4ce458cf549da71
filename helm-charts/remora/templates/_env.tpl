{{/*
Takes (list ROOT COMPONENT). Remora is configured by variables alone, because an OLM Subscription cannot set arguments.
The user's come first, so that the chart's can refer to them.
*/}}
{{- define "remora.env" -}}
{{- $root := first . }}
{{- $v := $root.Values }}
{{- $settings := dict
  "WATCH_NAMESPACE" ($v.watchNamespaces | uniq | sortAlpha | join ",")
  "LOG_LEVEL" $v.logLevel
  "TRACING_ENABLED" (toString $v.tracing.enabled)
  "JAEGER_AGENT_HOSTPORT" $v.tracing.endpoint
  "TRACING_SIDECAR_ADDRESS" (ternary "127.0.0.1:4317" "" $v.tracing.sidecar.enabled)
  "RELATED_IMAGE_REMORA" (include "remora.operatorImage" $root)
  "IMAGE_REGISTRY_PREFIX" $v.images.registryPrefix
  "HTTP_PROXY" $v.proxy.httpProxy
  "HTTPS_PROXY" $v.proxy.httpsProxy
  "NO_PROXY" $v.proxy.noProxy
}}
{{- if eq (index . 1) "operator" }}
{{- $dashboard := $v.monitoring.dashboard }}
{{- $grafanaReadsJaeger := and $dashboard.enabled (eq $dashboard.kind "GrafanaDashboard") (not $dashboard.jaegerURL) }}
{{- /* Most of the heap is caches. By default, Go would let it grow to twice their size. */}}
{{- $settings = merge $settings (dict
  "GOGC" "50"
  "PUBLISHER_NAMESPACES" ($v.publisherNamespaces | uniq | sortAlpha | join ",")
  "EXPOSE_JAEGER_QUERY" (ternary "true" "" (or $v.tracing.exposeQuery $grafanaReadsJaeger))
  "LIVE_ATTACH" (toString $v.liveAttach)
  "ATTACHER_ACCOUNT" (print $root.Release.Name "-attacher")
  "DELIVERY" $v.delivery
  "WEBHOOK_SERVICE" (print $root.Release.Name "-webhook")
  "WEBHOOK_CONFIGURATION" $root.Release.Name
  "PROVISION_OWN_INSTANCE" (toString $v.tracing.provisionOwnInstance)
  "RELATED_IMAGE_JAEGER" (include "remora.image" (list $root $v.images.jaeger))
  "IMAGE_PULL_SECRETS" (join "," $v.images.pullSecrets)
) }}
{{- range $preset, $image := $v.images.presets }}
{{- $_ := set $settings (print "RELATED_IMAGE_" (upper $preset | replace "-" "_")) $image }}
{{- end }}
{{- end -}}
- name: POD_NAMESPACE
  valueFrom:
    fieldRef:
      fieldPath: metadata.namespace
- name: HOST_IP
  valueFrom:
    fieldRef:
      fieldPath: status.hostIP
- name: MEMORY_LIMIT
  valueFrom:
    resourceFieldRef:
      resource: limits.memory
      divisor: "1"
{{- range $v.env }}
{{- if has .name (list "POD_NAMESPACE" "HOST_IP" "POD_IP" "MEMORY_LIMIT") }}{{ fail (print "env: the chart sets " .name ", so leave it out") }}{{ end }}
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
