# An AgentCarrier's spec is these values. docs/api.md describes them.
attacher: {}
networkPolicy: false

# The values of the rbac chart for runtime.guardOnly.
guard:
  execRules: []

# The operator computes these. A resource cannot set them.
runtime:
  # The AgentCarrier's name.
  agent: agent
  # One of these two renders the attacher and its Role: with the right to exec, or without.
  liveAttach: true
  guardOnly: false
  # 1 while something in the namespace needs the attacher.
  replicas: 0
  # Remora's image.
  image: remora.dev/remora:0.1.0
  # The checked carrier: its images, paths and digests. Without one there is no attacher yet.
  # With an empty image, the attacher starts without the agent's files.
  carrier: {}
  # The same for the previous revision of a rollout, if its files differ.
  previous: {}
  # The attacher's log level, trace export and proxy.
  env: []
  # What the attacher shares with the pod that checks the carrier.
  pod:
    labels: {}
    annotations: {}
    imagePullSecrets: []
    resources: {}
    securityContext: {}
