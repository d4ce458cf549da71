# A TracingInstance's spec is these values. docs/api.md describes them.
maxTraces: 1000
exposeQuery: false

# The operator computes these. A resource cannot set them.
runtime:
  # The image to run unless the spec names one.
  image: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
  # The names of the operator's own pull Secrets.
  imagePullSecrets: []
  # The install's own wish for exposeQuery, which counts for the operator's instance.
  exposeQuery: false
  # The attacher's ServiceAccount, and the Secrets that it needs to reach the collector of the operator's instance.
  attacher: {namespace: remora-system, name: remora-attacher}
  secrets: []
