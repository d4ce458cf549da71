# Sends traces to Datadog's Agent on each pod's node, at port 8126. server.url would name another.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=datadog
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: datadog
  namespace: monitoring
spec:
  preset: datadog
  targetNamespaces: [shop]
  agent:
    properties:
      dd.env: production
