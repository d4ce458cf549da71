# Uploads CPU profiles to Pyroscope. This agent loads only at start.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   remora carrier build pyroscope.jar --tag registry.example.com/pyroscope:2.9.2 --push
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=pyroscope
#   kubectl rollout restart -n shop deployment/shop
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: pyroscope
  namespace: monitoring
spec:
  preset: pyroscope
  targetNamespaces: [shop]
  server:
    url: http://pyroscope.monitoring.svc:4040
  agent:
    image: registry.example.com/pyroscope:2.9.2
