# Remora in three namespaces, behind a proxy, with an external collector.
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: remora
spec:
  # List the operator's own namespace too: OLM calls the webhooks only for these.
  targetNamespaces: [default, example, billing]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: remora
spec:
  name: remora
  channel: candidate
  source: remora
  sourceNamespace: olm
  config:
    env:
      - name: LOG_LEVEL
        value: debug
      - name: JAEGER_AGENT_HOSTPORT
        value: otel-collector.observability.svc:4317
      - name: HTTP_PROXY
        value: http://proxy.example.com:3128
      - name: HTTPS_PROXY
        value: http://proxy.example.com:3128
      # This must cover the API server's Service IP.
      - name: NO_PROXY
        value: .svc,.cluster.local,localhost,127.0.0.1,10.0.0.0/8,172.16.0.0/12
    resources:
      requests:
        cpu: 100m
        memory: 192Mi
      limits:
        memory: 768Mi
