# An AgentCarrier's spec is these values, less what names a revision. docs/api.md describes them.
attacher: {}

# The operator computes these. A resource cannot set them.
runtime:
  # The AgentCarrier's name.
  agent: agent
  # False beside a JavaAgent whose own namespace is no target.
  target: true
  # The attacher's ServiceAccount.
  attacher: {namespace: remora-system, name: remora-attacher}
  # Whether the attacher may guard the namespace's pods, and whether it may also exec into them.
  guard: true
  liveAttach: true
  # The pod that holds the agent's files, where one is needed:
  #   image      Remora's image
  #   pod        its labels, annotations, pull Secrets, resources and security context
  #   revisions  the checked images, paths and digests of each set of files
  #   podNames   the pods that exist, where the attacher may exec into no others
  files: {}
