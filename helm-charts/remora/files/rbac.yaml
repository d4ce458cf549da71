# The one source of the rights that an install gives the operator and the attacher. The chart reads it; kustomize's bases, install.yaml,
# the OLM bundle and the tables in docs/security.md are generated from it by "make generate".
#
# scope: cluster  everywhere
#        watched  in each watched namespace, and the operator's own
#        own      in the operator's namespace
# when:  liveAttach, or ownCertificate (no certificate is mounted). Absent means always.
# named: limits the rule to the objects that have the release's name. resourceNames gives fixed names.
operator:
  - scope: cluster
    apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
    reason: Resolve namespace selectors, and read annotations on namespaces.
  - scope: cluster
    apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
    reason: Tell by the kubelets' versions whether a pod can take its variables from a file.
  - scope: cluster
    apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
    reason: Check that a resource's author holds the rights that it would use.
  - scope: cluster
    when: ownCertificate
    named: true
    apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch, patch]
    reason: Publish the CA of the webhook's certificate.

  - scope: watched
    apiGroups: [remora.dev]
    resources: [javaagents, agentcarriers, tracinginstances]
    verbs: &manage [get, list, watch, create, update, patch, delete]
    reason: Reconcile them, make one AgentCarrier per target, and provision the default TracingInstance.
  - scope: watched
    apiGroups: [remora.dev]
    resources: [javaagents/status, agentcarriers/status, tracinginstances/status]
    verbs: [get, update, patch]
    reason: Report conditions and counts.
  - scope: watched
    apiGroups: [remora.dev]
    resources: [javaagents/finalizers, agentcarriers/finalizers, tracinginstances/finalizers]
    verbs: [update]
    reason: Set owner references where admission checks them, as on OpenShift.
  - scope: watched
    apiGroups: [""]
    resources: [secrets]
    verbs: *manage
    reason: Store Helm releases and the webhook's certificate, copy leaves, trust files and credentials to targets, and see whether an app's envFrom has changed.
  - scope: watched
    apiGroups: [""]
    resources: [configmaps, services, serviceaccounts]
    verbs: *manage
    reason: Run Jaeger, give pods the names that their certificates cover, record default agents, keep revisions and their files, and find a namespace's pull Secrets.
  - scope: watched
    apiGroups: [apps]
    resources: [deployments]
    verbs: *manage
    reason: Run Jaeger, and the pods that hold agents' files. Users' Deployments are only read.
  - scope: watched
    apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: *manage
    reason: Give the attacher a Role in each target. Without bind or escalate, Remora grants only what it holds.
  - scope: watched
    apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: *manage
    reason: Keep the policies that a chart renders, and delete those that it no longer does.
  - scope: watched
    apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
    reason: Find the pods that ask for an agent, try an injection in a dry run, and run the pods that check carrier images and look up their tags.
  - scope: watched
    apiGroups: [apps]
    resources: [replicasets, statefulsets, daemonsets]
    verbs: &read [get, list, watch]
    reason: Read annotations on a pod's owners, and a server's version.
  - scope: watched
    apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: *read
    reason: Read annotations on a pod's owners.
  - scope: watched
    apiGroups: [argoproj.io]
    resources: [rollouts, experiments]
    verbs: *read
    reason: Read annotations on a pod's owners, where Argo Rollouts is installed.
  - scope: watched
    apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: *read
    reason: Read annotations on a pod's owners, on OpenShift.
  - scope: watched
    apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: *read
    reason: Find the DeploymentConfig of a pod.
  - scope: watched
    apiGroups: [""]
    resources: [limitranges]
    verbs: *read
    reason: Have init containers and Remora's own pods ask for as little as a namespace allows.
  - scope: watched
    apiGroups: [""]
    resources: [events]
    verbs: [list]
    reason: Tell a pod that is stuck on an image volume from one that waits for its own.
  - scope: watched
    apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
    reason: Say what happened, on the object it happened to.
  - scope: watched
    apiGroups: [cert-manager.io]
    resources: [certificates, issuers]
    verbs: *manage
    reason: Issue and rotate the CA and the leaves for two-way TLS.

  - scope: watched
    apiGroups: [""]
    resources: [pods]
    verbs: [patch]
    reason: Granted to the attacher, to record each pod's state in an annotation, and to switch an agent off.
  - scope: watched
    apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
    reason: Granted to the attacher, to see how far a JVM got that failed with the agent switched off.
  - scope: watched
    apiGroups: [remora.dev]
    resources: [jvmreports]
    verbs: [get, list, watch, create, update]
    reason: Admit pods by what the attacher saw, and record evictions. Granted to the attacher, which writes the reports.
  - scope: watched
    when: liveAttach
    apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
    reason: Granted to the attacher, to copy the agent in and load it. The operator itself never execs.
  - scope: watched
    when: liveAttach
    apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [update, patch]
    reason: Granted to the attacher, to reach JVMs in images with no shell.
  - scope: watched
    apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
    reason: Replace a pod that cannot run as it was injected, and restart pods for a JavaAgent whose rollout asks for that.

  - scope: own
    apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
    reason: Elect a leader, and see whether the operator and the attacher are at work.

# The agent-carrier chart grants the rest, in each target namespace.
attacher:
  - scope: cluster
    apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
    reason: Read annotations on namespaces.
  - scope: watched
    apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: *read
    reason: Find the pods that ask for an agent, and the DeploymentConfig of a pod.
  - scope: watched
    apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: *read
    reason: Read annotations on a pod's owners.
  - scope: watched
    apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: *read
    reason: Read annotations on a pod's owners.
  - scope: watched
    apiGroups: [argoproj.io]
    resources: [rollouts, experiments]
    verbs: *read
    reason: Read annotations on a pod's owners, where Argo Rollouts is installed.
  - scope: watched
    apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: *read
    reason: Read annotations on a pod's owners, on OpenShift.
  - scope: watched
    apiGroups: [remora.dev]
    resources: [javaagents, agentcarriers, jvmreports]
    verbs: *read
    reason: Know what each namespace is offered, whether that is paused, and what is on record about each workload.
  - scope: own
    apiGroups: [remora.dev]
    resources: [tracinginstances]
    verbs: [list, watch]
    reason: Find the collector for its spans.
  - scope: own
    apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
    reason: Create its Lease. Kubernetes cannot limit this verb by name.
  - scope: own
    apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [remora-attacher]
    verbs: [get, update]
    reason: Hold its Lease, so that only one attacher acts.
