# What no generator can know. "make bundle" adds the version, Deployment, RBAC, webhooks and examples.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: remora.v0.0.0
  annotations:
    capabilities: Seamless Upgrades
    categories: Application Runtime,Monitoring,Logging & Tracing
    # Fixed, so that the bundle is reproducible. Set it when you release.
    createdAt: "2026-12-25T00:00:00Z"
    description: Puts Java agents into workloads, live and at start, from one annotation.
    features.operators.openshift.io/disconnected: "true"
    features.operators.openshift.io/proxy-aware: "true"
    operatorframework.io/suggested-namespace: remora-system
    operators.operatorframework.io/internal-objects: '["jvmreports.remora.dev"]'
    support: The Remora authors
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
spec:
  displayName: Remora
  description: |
    One annotation puts a Java agent into a workload:

        kubectl annotate deployment/shop remora.dev/inject-agent=true

    Running JVMs get the agent live. Future pods get it at start. The workload's spec is never
    edited, so nothing restarts and GitOps sees no drift.

    Create a `JavaAgent` to say which agent, which server and which namespaces. There are presets
    for Cryostat, OpenTelemetry, Jolokia, the JMX exporter, Datadog, Elastic, Pyroscope and New Relic, and any other agent
    works from an image that holds its files.

    ### Before you install

    * Live attach needs the right to exec into pods of the watched namespaces. Remora holds that
      right so that it can grant it to one small pod in each target namespace.
    * Two-way TLS between agent and server needs cert-manager. Everything else works without it.
    * The operator traces itself into a small Jaeger that it runs. In the Subscription's
      `config.env`, `JAEGER_AGENT_HOSTPORT` names your own OTLP collector, and
      `TRACING_ENABLED=false` turns tracing off.
  keywords: [java, jvm, agent, cryostat, opentelemetry, jolokia]
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: The Remora authors
  version: 0.0.0
  install:
    strategy: deployment
  installModes:
    - {type: OwnNamespace, supported: true}
    - {type: SingleNamespace, supported: true}
    - {type: MultiNamespace, supported: true}
    - {type: AllNamespaces, supported: true}
