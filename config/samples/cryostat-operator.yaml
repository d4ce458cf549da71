# For a Cryostat named "cryostat" that its own operator runs in this namespace.
# That operator's network policy admits only the Cryostat's own spec.targetNamespaces, so list shop there too.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=true remora.dev/inject-tls-cert=true
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: cryostat
  namespace: monitoring
spec:
  preset: cryostat
  server:
    # The agent gateway, which demands a client certificate.
    url: https://cryostat-agent.monitoring.svc:8282
    workloadRef: {kind: Deployment, name: cryostat}
    # The gateway's own Secret. Remora reads only its ca.crt.
    caSecretRef: {name: cryostat-agent-tls}
  targetNamespaces: [shop]
  tls:
    # Cryostat trusts this CA already, so its Deployment needs no annotation. The CA gets a new key every 60 days, and
    # running agents then need a restart: status.tls.restart has the date.
    issuerRef: {name: cryostat-ca}
