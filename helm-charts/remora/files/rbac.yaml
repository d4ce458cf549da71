# The one source of the operator's rights. The chart reads it; kustomize's bases, install.yaml,
# the OLM bundle and the table in docs/security.md are generated from it by "make generate".
#
# scope: cluster  everywhere
#        watched  in each watched namespace, and the operator's own
#        own      in the operator's namespace
# when:  liveAttach, or ownCertificate (no certificate is mounted). Absent means always.
# named: limits the rule to the objects that have the release's name. resourceNames gives fixed names.
rules:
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
  - scope: cluster
    apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [remora-attacher-account]
    verbs: [create, patch]
    reason: Keep attachers' ServiceAccounts from those who may not exec.
  - scope: cluster
    apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [agentcarriers.remora.dev]
    verbs: [get]
    reason: Have that policy deleted with the CRD.
  - scope: cluster
    apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
    reason: Take spans for the relay from attachers only.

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
    reason: Run attachers and Jaeger, give pods the names that their certificates cover, record default agents, and keep revisions and their files.
  - scope: watched
    apiGroups: [apps]
    resources: [deployments]
    verbs: *manage
    reason: Run attachers and Jaeger. Users' Deployments are only read.
  - scope: watched
    apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: *manage
    reason: Give each attacher a Role in its namespace. Without bind or escalate, Remora grants only what it holds.
  - scope: watched
    apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: *manage
    reason: Let attachers and Jaeger work in default-deny namespaces, on request.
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
    reason: Have init containers ask for as little as a namespace allows.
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
    reason: Granted to attachers, to record each pod's state in an annotation, and to switch an agent off.
  - scope: watched
    apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
    reason: Granted to attachers, to see how far a JVM got that failed with the agent switched off.
  - scope: watched
    apiGroups: [remora.dev]
    resources: [jvmreports]
    verbs: [get, list, watch, create, update]
    reason: Admit pods by what attachers saw, and record evictions. Granted to attachers, which write the reports.
  - scope: watched
    when: liveAttach
    apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
    reason: Granted to attachers, to copy the agent in and load it. The operator itself never execs.
  - scope: watched
    when: liveAttach
    apiGroups: [""]
    resources: [pods/ephemeralcontainers]
    verbs: [update, patch]
    reason: Granted to attachers, to reach JVMs in images with no shell.
  - scope: watched
    apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
    reason: Replace a pod that cannot run as it was injected, and restart pods for a JavaAgent whose rollout asks for that.

  - scope: own
    apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
    reason: Elect a leader.
