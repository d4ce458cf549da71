# Offers JMX over HTTPS to one client, such as a console in this namespace.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   remora carrier build jolokia-agent-jvm-2.6.0-javaagent.jar --tag registry.example.com/jolokia:2.6.0 --push
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=jolokia remora.dev/inject-tls-cert=true
#   kubectl annotate -n monitoring deployment/console remora.dev/trust-agents=jolokia
#
# New pods of the console find their key pair and the agents' CA in /remora-trust/jolokia.
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: jolokia
  namespace: monitoring
spec:
  preset: jolokia
  targetNamespaces: [shop]
  agent:
    image: registry.example.com/jolokia:2.6.0
