# Sends traces and metrics to an APM Server. The Secret "apm" is yours: its key "token" holds the secret token.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=elastic
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: elastic
  namespace: monitoring
spec:
  preset: elastic
  targetNamespaces: [shop]
  server:
    url: http://apm-server.monitoring.svc:8200
    credentialsSecretRef: {name: apm, key: token}
  agent:
    properties:
      elastic.apm.environment: production
