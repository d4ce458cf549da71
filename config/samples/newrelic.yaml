# Reports to New Relic. The Secret "newrelic" is yours: its key "license" holds the licence key. This agent loads only at start.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=newrelic
#   kubectl rollout restart -n shop deployment/shop
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: newrelic
  namespace: monitoring
spec:
  preset: newrelic
  targetNamespaces: [shop]
  server:
    credentialsSecretRef: {name: newrelic, key: license}
