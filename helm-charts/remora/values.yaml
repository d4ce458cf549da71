# The namespaces to work in, besides the operator's own. Each must exist, and gets a Role.
# Empty means every namespace, with a ClusterRole.
watchNamespaces: []

# The namespaces, besides the operator's own, whose JavaAgents may target other namespaces.
# List only those where everyone who can write, or commit, a JavaAgent may run code in every target.
publisherNamespaces: []

# False injects at start only: Remora has no right to exec, and the attacher only guards.
liveAttach: true

# How new pods get the files of an agent with no spec.carrier.delivery: InitContainer or ImageVolume.
delivery: InitContainer

# debug, info, warn or error.
logLevel: info

images:
  # Empty means remora.dev/remora at the chart's appVersion.
  remora: ""
  jaeger: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
  # Carrier images by preset name, such as {cryostat: mirror.example.com/cryostat-agent-init}.
  presets: {}
  # Replaces the registry of every image, such as mirror.example.com/cache.
  registryPrefix: ""
  # Names of pull Secrets. Each must exist in this namespace and in every target namespace.
  pullSecrets: []
  pullPolicy: IfNotPresent

tracing:
  enabled: true
  # Run a Jaeger beside the operator, unless an endpoint is set.
  provisionOwnInstance: true
  # Let every pod read that Jaeger's traces. Otherwise only kubectl port-forward reaches its UI.
  # The dashboard's Grafana data source turns this on.
  exposeQuery: false
  # HOST:PORT of an external OTLP gRPC collector.
  endpoint: ""
  # A collector in the operator's pod and the attacher's, which forwards to the endpoint or to the operator's own Jaeger.
  sidecar:
    enabled: false
    resources:
      requests:
        cpu: 10m
        memory: 48Mi
      limits:
        memory: 128Mi

monitoring:
  # A ServiceMonitor for the operator and a PodMonitor for the attacher. Needs the Prometheus operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # A PrometheusRule.
  alerts:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    # ConfigMap, or GrafanaDashboard, which needs the Grafana operator and adds a Jaeger data source.
    kind: ConfigMap
    labels: {}
    # The labels of the Grafana resources to add it to. Empty means {dashboards: grafana}.
    instanceLabels: {}
    # Where Grafana reaches Jaeger's UI port. Empty means the operator's own Jaeger, inside the cluster.
    jaegerURL: ""

webhook:
  timeoutSeconds: 5
  # Pods in these namespaces never reach the webhook.
  excludeNamespaces: [kube-system, kube-public, kube-node-lease]
  # Take the serving certificate from cert-manager. Otherwise the operator makes its own.
  certManager:
    enabled: false
    # Empty makes a self-signed Issuer.
    issuerRef: {}

# Policies for the operator, the attacher and Jaeger in a default-deny namespace.
networkPolicy:
  enabled: false
  # Peers that the API server calls the webhook from. Empty means any.
  webhookFrom: []
  # Peers that may read metrics. Empty means any.
  metricsFrom: []
  # The API server's addresses (empty means any), and its ports behind the kubernetes Service.
  apiServerTo: []
  apiServerPorts: [443, 6443]
  # More egress rules, for a proxy or a collector on an unusual port.
  extraEgress: []

proxy:
  httpProxy: ""
  httpsProxy: ""
  # Must cover the API server's Service IP, and .svc.
  noProxy: ""

# More variables for the operator and the attacher. One with the name of a variable that the chart sets replaces it.
env: []

crds:
  # False if something else manages the CRDs. Uninstalling never removes the CRDs.
  install: true

rbac:
  # Let the built-in admin and edit roles write Remora's resources, and view read them.
  aggregate: true

attacher:
  # The limit holds 50,000 pods that have an agent.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      memory: 512Mi

# The next three are the operator's. The rest apply to the attacher too, but of the affinity only nodeAffinity.
replicas: 2
podDisruptionBudget:
  enabled: true
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Empty prefers a different node for each replica.
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
