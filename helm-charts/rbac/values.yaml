# The value of the remora.dev/component label.
component: attacher

# The Role's rules. They are a template, so resource names can follow the release's name.
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: ["{{ .Release.Name }}-tls", "{{ .Release.Name }}-credentials"]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [deployments, replicasets, statefulsets, daemonsets]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: [get, list, watch]
- apiGroups: [remora.dev]
  resources: [agentcarriers]
  verbs: [get, list, watch]
- apiGroups: [remora.dev]
  resources: [agentcarriers/status]
  verbs: [patch]
- apiGroups: [remora.dev]
  resources: [jvmreports]
  verbs: [get, list, watch, create, update]

# More rules, which reach into containers.
execRules:
- apiGroups: [""]
  resources: [pods/exec]
  verbs: [get, create]
- apiGroups: [""]
  resources: [pods/ephemeralcontainers]
  verbs: [patch, update]
