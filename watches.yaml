# The Helm-backed kinds. Each resource's spec is the values of its chart. docs/architecture.md lists the fields.
- group: remora.dev
  version: v1alpha1
  kind: AgentCarrier
  chart: helm-charts/agent-carrier
  watchDependentResources: true
  reconcilePeriod: 10m
  maxConcurrentReconciles: 4
- group: remora.dev
  version: v1alpha1
  kind: TracingInstance
  chart: helm-charts/tracing-instance
  watchDependentResources: true
  reconcilePeriod: 10m
  maxConcurrentReconciles: 1
