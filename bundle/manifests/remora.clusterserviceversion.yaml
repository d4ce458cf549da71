apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "remora.dev/v1alpha1",
          "kind": "AgentCarrier",
          "metadata": {
            "name": "my-local-agent"
          },
          "spec": {
            "agent": {
              "image": "registry.example.com/my-agent:1.0"
            },
            "attacher": {
              "concurrency": 2
            }
          }
        },
        {
          "apiVersion": "remora.dev/v1alpha1",
          "kind": "JVMReport",
          "metadata": {
            "name": "deployment-shop"
          },
          "spec": {
            "workload": "Deployment/shop"
          }
        },
        {
          "apiVersion": "remora.dev/v1alpha1",
          "kind": "JavaAgent",
          "metadata": {
            "name": "my-agent"
          },
          "spec": {
            "agent": {
              "image": "registry.example.com/my-agent:1.0",
              "path": "/agent.jar",
              "properties": {
                "my.agent.log.level": "info"
              }
            }
          }
        },
        {
          "apiVersion": "remora.dev/v1alpha1",
          "kind": "TracingInstance",
          "metadata": {
            "name": "my-jaeger"
          },
          "spec": {}
        }
      ]
    capabilities: Seamless Upgrades
    categories: Application Runtime,Monitoring,Logging & Tracing
    containerImage: remora.dev/remora:0.1.0
    createdAt: "2026-12-25T00:00:00Z"
    description: Puts Java agents into workloads, live and at start, from one annotation.
    features.operators.openshift.io/disconnected: "true"
    features.operators.openshift.io/proxy-aware: "true"
    operatorframework.io/suggested-namespace: remora-system
    operators.operatorframework.io/builder: operator-sdk-unknown
    operators.operatorframework.io/internal-objects: '["jvmreports.remora.dev"]'
    operators.operatorframework.io/project_layout: unknown
    support: The Remora authors
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  name: remora.v0.1.0
spec:
  apiservicedefinitions: {}
  customresourcedefinitions:
    owned:
    - description: AgentCarrier makes one agent available in its own namespace. Its
        spec is Helm chart values.
      displayName: Agent Carrier
      kind: AgentCarrier
      name: agentcarriers.remora.dev
      specDescriptors:
      - description: Agent is required for the custom preset. Otherwise it overrides
          the preset.
        displayName: Agent
        path: agent
      - description: Args is the agent's option string. It may hold placeholders.
        displayName: Args
        path: agent.args
      - description: Check tells a working agent from one that merely loaded.
        displayName: Check
        path: agent.check
      - description: Dir is an absolute directory of the image, all of which travels
          with the JAR. By default the JAR takes only what its manifest names.
        displayName: Dir
        path: agent.dir
      - description: Env is added to the app's container, at start only. A variable
          that the app has, from its spec, its image or envFrom, is left alone.
        displayName: Env
        path: agent.env
      - description: Files are laid over the agent's directory, which ${agent.dir}
          names.
        displayName: Files
        path: agent.files
      - description: Heap is what the agent needs in the JVM's heap. The default is
          the preset's, or for a custom agent that states its memory, as much again.
        displayName: Heap
        path: agent.heap
      - description: 'Image is the carrier: an image that holds the agent''s JAR.
          It may be FROM scratch.'
        displayName: Image
        path: agent.image
      - description: Live says whether the agent can load into a running JVM. The
          default is true.
        displayName: Live
        path: agent.live
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: Memory is what the agent needs outside the JVM's heap. It has
          to fit beside a heap that is at its maximum, at start and live.
        displayName: Memory
        path: agent.memory
      - description: MinJavaVersion is the oldest Java feature release that the agent
          runs on.
        displayName: Min Java Version
        path: agent.minJavaVersion
      - description: Path is the JAR's absolute path in the image. The default is
          /agent.jar.
        displayName: Path
        path: agent.path
      - description: Port is the port that the agent listens on.
        displayName: Port
        path: agent.port
      - description: Properties become system properties, at start and live. They
          may hold placeholders.
        displayName: Properties
        path: agent.properties
      - description: Refresh, set to any new string, makes a revision with the ConfigMaps
          and the images' tags as they are now.
        displayName: Refresh
        path: agent.refresh
      - description: ReloadsCertificates says whether the agent reads renewed certificates.
          The default is false.
        displayName: Reloads Certificates
        path: agent.reloadsCertificates
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: StartFactor is how many times as long the agent may make a JVM's
          start. A new pod's probes allow for that. It is from 1 to 100. The default
          is 4, and 1 leaves them alone.
        displayName: Start Factor
        path: agent.startFactor
      - description: TLSProperties are added to Properties in pods that ask for a
          certificate.
        displayName: TLS Properties
        path: agent.tlsProperties
      - description: Attacher configures live attach, and the pods that check the
          agent's images and hold its files.
        displayName: Attacher
        path: attacher
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - description: 'Delivery is how a new pod gets the agent''s files: InitContainer
          or ImageVolume. The default is the operator''s, which is InitContainer.'
        displayName: Delivery
        path: delivery
      - description: ImagePullSecrets name Secrets in the target namespace for pulling
          the carrier image.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: Paused stops every new injection and attach. A JavaAgent's carriers
          follow the JavaAgent's own spec.paused.
        displayName: Paused
        path: paused
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: 'Preset names a built-in agent: cryostat, datadog, elastic, jmx-exporter,
          jolokia, newrelic, opentelemetry, pyroscope or custom (the default).'
        displayName: Preset
        path: preset
      - description: Previous is the revision for the workloads that a rollout has
          not reached, and for those in which the newest is halted.
        displayName: Previous
        path: previous
      - description: Agent is the revision's spec.agent.
        displayName: Agent
        path: previous.agent
      - description: Preset is the revision's preset.
        displayName: Preset
        path: previous.preset
      - description: Revision names the revision, and its images' digests.
        displayName: Revision
        path: previous.revision
      - description: Reach names the workloads that the rollout has reached.
        displayName: Reach
        path: reach
      - description: Also lists later places that were taken out of turn, since no
          earlier workload could try the revision.
        displayName: Also
        path: reach.also
      - description: Through is the last place of the steps so far.
        displayName: Through
        path: reach.through
      - description: Revision is that of the JavaAgent, whose controller sets it.
        displayName: Revision
        path: revision
      - description: Images maps each image that is named by a tag to its digest for
          all targets.
        displayName: Images
        path: revision.images
      - description: Name is the revision's name, which pods and halts repeat.
        displayName: Name
        path: revision.name
      - description: Text is a digest of the text that it took from ConfigMaps.
        displayName: Text
        path: revision.text
      - description: Rules give the agent to pods that no annotation asks it for.
          The first match counts.
        displayName: Rules
        path: rules
      - description: Server is the server that the agent talks to.
        displayName: Server
        path: server
      - description: Credentials says that the agent needs the carrier's credentials
          Secret.
        displayName: Credentials
        path: server.credentials
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: URL is the address that agents use.
        displayName: URL
        path: server.url
      - description: SourceOnly marks the carrier beside a JavaAgent whose own namespace
          is no target. It checks the images and holds the files for the targets,
          and gives the agent to no pod.
        displayName: Source Only
        path: sourceOnly
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      statusDescriptors:
      - description: AttacherBound says that the namespace has the Role that lets
          the attacher work there.
        displayName: Attacher Bound
        path: attacherBound
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: Checked is the last carrier that passed the check. Pods get no
          other, but for Previous.
        displayName: Checked
        path: checked
      - description: Conditions are Ready, Deployed and one for each hook, such as
          ImageChecked and AttacherReady.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Credentials changes when the namespace's copy of the credentials
          does. It tells nothing of them.
        displayName: Credentials
        path: credentials
      - description: Default is a copy of the operator's record of this namespace's
          default agent.
        displayName: Default
        path: default
      - description: Halts is the operator's summary of the agent's halts, which the
          workloads' JVMReports hold.
        displayName: Halts
        path: halts
      - description: Namespace is a copy of the namespace's annotations, for the commands
          of a user who may not read the namespace.
        displayName: Namespace
        path: namespace
      - description: ObservedGeneration is the generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: PauseRequested is a pause that the webhook was not there to admit.
          It counts at once, and the operator moves it to spec.paused.
        displayName: Pause Requested
        path: pauseRequested
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: Pods counts this namespace's pods.
        displayName: Pods
        path: pods
      - description: Previous is spec.previous, once it has passed the check.
        displayName: Previous
        path: previous
      - description: Release is the name of the Helm release.
        displayName: Release
        path: release
      - description: Revision is the release's deployed revision.
        displayName: Revision
        path: revision
      - description: Secrets changes when one of the carrier's Secrets does, and has
          the attacher read them again.
        displayName: Secrets
        path: secrets
      - description: StartOnly says that nothing attaches to running JVMs here, or
          looks at them.
        displayName: Start Only
        path: startOnly
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      version: v1alpha1
    - description: JavaAgent offers one Java agent to the workloads of its target
        namespaces.
      displayName: Java Agent
      kind: JavaAgent
      name: javaagents.remora.dev
      specDescriptors:
      - description: Agent is required for the custom preset. Otherwise it overrides
          the preset.
        displayName: Agent
        path: agent
      - description: Args is the agent's option string. It may hold placeholders.
        displayName: Args
        path: agent.args
      - description: Check tells a working agent from one that merely loaded.
        displayName: Check
        path: agent.check
      - description: Dir is an absolute directory of the image, all of which travels
          with the JAR. By default the JAR takes only what its manifest names.
        displayName: Dir
        path: agent.dir
      - description: Env is added to the app's container, at start only. A variable
          that the app has, from its spec, its image or envFrom, is left alone.
        displayName: Env
        path: agent.env
      - description: Files are laid over the agent's directory, which ${agent.dir}
          names.
        displayName: Files
        path: agent.files
      - description: Heap is what the agent needs in the JVM's heap. The default is
          the preset's, or for a custom agent that states its memory, as much again.
        displayName: Heap
        path: agent.heap
      - description: 'Image is the carrier: an image that holds the agent''s JAR.
          It may be FROM scratch.'
        displayName: Image
        path: agent.image
      - description: Live says whether the agent can load into a running JVM. The
          default is true.
        displayName: Live
        path: agent.live
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: Memory is what the agent needs outside the JVM's heap. It has
          to fit beside a heap that is at its maximum, at start and live.
        displayName: Memory
        path: agent.memory
      - description: MinJavaVersion is the oldest Java feature release that the agent
          runs on.
        displayName: Min Java Version
        path: agent.minJavaVersion
      - description: Path is the JAR's absolute path in the image. The default is
          /agent.jar.
        displayName: Path
        path: agent.path
      - description: Port is the port that the agent listens on.
        displayName: Port
        path: agent.port
      - description: Properties become system properties, at start and live. They
          may hold placeholders.
        displayName: Properties
        path: agent.properties
      - description: Refresh, set to any new string, makes a revision with the ConfigMaps
          and the images' tags as they are now.
        displayName: Refresh
        path: agent.refresh
      - description: ReloadsCertificates says whether the agent reads renewed certificates.
          The default is false.
        displayName: Reloads Certificates
        path: agent.reloadsCertificates
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: StartFactor is how many times as long the agent may make a JVM's
          start. A new pod's probes allow for that. It is from 1 to 100. The default
          is 4, and 1 leaves them alone.
        displayName: Start Factor
        path: agent.startFactor
      - description: TLSProperties are added to Properties in pods that ask for a
          certificate.
        displayName: TLS Properties
        path: agent.tlsProperties
      - description: Carrier holds values for the agent-carrier chart.
        displayName: Carrier
        path: carrier
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:advanced
      - description: 'Default makes this the agent that inject-agent: "true" stands
          for in its targets. Of two, the first keeps that.'
        displayName: Default
        path: default
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: NamespaceSelector adds the namespaces whose labels match.
        displayName: Namespace Selector
        path: namespaceSelector
      - description: Paused stops every new injection and attach.
        displayName: Paused
        path: paused
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: 'Preset names a built-in agent: cryostat, datadog, elastic, jmx-exporter,
          jolokia, newrelic, opentelemetry, pyroscope or custom (the default).'
        displayName: Preset
        path: preset
      - description: Rollout takes a new revision to the workloads by steps. Without
          it, new pods get the newest at once, and nothing restarts.
        displayName: Rollout
        path: rollout
      - description: MaxConcurrent is how many workloads restart at once. The default
          is 5.
        displayName: Max Concurrent
        path: rollout.maxConcurrent
      - description: Restart is Never (the default), or Evict, which replaces the
          pods that need a restart.
        displayName: Restart
        path: rollout.restart
      - description: Soak is the time between two steps. The default is 10m.
        displayName: Soak
        path: rollout.soak
      - description: Steps are counts or percentages of the workloads, rounded up.
          A last step of 100% is implied.
        displayName: Steps
        path: rollout.steps
      - description: Rules give the agent to pods that no annotation asks it for.
          The first match counts.
        displayName: Rules
        path: rules
      - description: Server is the server that the agent talks to.
        displayName: Server
        path: server
      - description: CASecretRef names the CA that signed the server, when that is
          not the agents' CA. The default key is ca.crt.
        displayName: CA Secret Ref
        path: server.caSecretRef
      - displayName: Secret
        path: server.caSecretRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
      - description: CredentialsSecretRef names what the agent presents to the server.
        displayName: Credentials Secret Ref
        path: server.credentialsSecretRef
      - displayName: Secret
        path: server.credentialsSecretRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
      - description: URL is the address that agents use.
        displayName: URL
        path: server.url
      - description: WorkloadRef names the server's workload in this namespace. The
          agent's version follows its image tag.
        displayName: Workload Ref
        path: server.workloadRef
      - description: TargetNamespaces lists namespaces whose workloads may ask for
          the agent. With no list and no selector, the target is the JavaAgent's own
          namespace. Only a JavaAgent in one of the operator's publisher namespaces
          reaches others.
        displayName: Target Namespaces
        path: targetNamespaces
      - description: TLS configures the certificates for two-way TLS.
        displayName: TLS
        path: tls
      - description: CADuration is the lifetime of Remora's next CA, which is rotated
          after two thirds of it. The default is 43800h.
        displayName: CA Duration
        path: tls.caDuration
      - description: Duration is the lifetime of a leaf certificate. The default is
          8760h, a year.
        displayName: Duration
        path: tls.duration
      - description: IssuerRef names the cert-manager issuer of the agents' certificates.
          The default is a CA that Remora creates.
        displayName: Issuer Ref
        path: tls.issuerRef
      - description: RenewBefore is how long before its end a leaf is renewed. The
          default is half of Duration.
        displayName: Renew Before
        path: tls.renewBefore
      - description: Rotate starts a rotation of Remora's CA whenever it is set to
          a new value.
        displayName: Rotate
        path: tls.rotate
      - description: ServerReloadsCertificates says that the server reads changed
          files, so a rotation needs no restart of it.
        displayName: Server Reloads Certificates
        path: tls.serverReloadsCertificates
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: SettleTime is the longest that a changed Secret takes to be mounted
          and read again. Each step of a rotation waits this long. The default is
          5m.
        displayName: Settle Time
        path: tls.settleTime
      statusDescriptors:
      - description: Conditions are Ready, AgentResolved, TargetsReady, TLSReady,
          UpToDate, Default with spec.default, RolledOut with spec.rollout, ImageVolumes
          with that delivery, and Paused with spec.paused.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Halted counts the workloads for which the agent is halted.
        displayName: Halted
        path: halted
      - description: Image is the carrier image that the targets are given.
        displayName: Image
        path: image
      - description: LastGood is the revision that the next rollout starts from.
        displayName: Last Good
        path: lastGood
      - description: ObservedGeneration is the generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: PauseRequested is a pause that the webhook was not there to admit.
          The operator moves it to spec.paused.
        displayName: Pause Requested
        path: pauseRequested
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: Pods sums the counts of every target.
        displayName: Pods
        path: pods
      - description: ReadyTargets counts those whose AgentCarrier is ready.
        displayName: Ready Targets
        path: readyTargets
      - description: Revision names the newest revision.
        displayName: Revision
        path: revision
      - description: Rollout is present with spec.rollout.
        displayName: Rollout
        path: rollout
      - description: ServerVersion is the version read from the server's workload.
        displayName: Server Version
        path: serverVersion
      - description: Snapshot says what that revision was made of.
        displayName: Snapshot
        path: snapshot
      - description: Targets counts the target namespaces.
        displayName: Targets
        path: targets
      - description: TLS describes the certificates.
        displayName: TLS
        path: tls
      version: v1alpha1
    - description: JVMReport holds what Remora has seen in the pods of one workload
        that asks for an agent. Only Remora writes it.
      displayName: JVMReport
      kind: JVMReport
      name: jvmreports.remora.dev
      specDescriptors:
      - description: Workload is the workload, as KIND/NAME. It owns the report. An
          AgentCarrier's report has an entry for each image that was inspected in
          the namespace, named by a digest.
        displayName: Workload
        path: workload
      statusDescriptors:
      - description: Containers has an entry for each agent, container and version
          of its spec.
        displayName: Containers
        path: containers
      - description: Eviction is the operator's last. It is written before the pod
          is evicted.
        displayName: Eviction
        path: eviction
      - description: Halts lists the agents that are stopped for the workload.
        displayName: Halts
        path: halts
      - description: Summary names each container's JVMs.
        displayName: Summary
        path: summary
      - description: Trials holds the guard's last experiment with each agent.
        displayName: Trials
        path: trials
      version: v1alpha1
    - description: TracingInstance runs a Jaeger, or points at an existing collector.
        Remora's own spans go to the one named default in the operator's namespace.
      displayName: Tracing Instance
      kind: TracingInstance
      name: tracinginstances.remora.dev
      specDescriptors:
      - description: ExposeQuery serves the UI and the query API to the pod network,
          where any pod can read every trace. Otherwise they listen on loopback, for
          kubectl port-forward.
        displayName: Expose Query
        path: exposeQuery
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: External points at an existing collector. Nothing runs then,
          and the other fields have no effect.
        displayName: External
        path: external
      - description: Endpoint is HOST:PORT, or a URL. With https:// or the tls field,
          the connection uses TLS.
        displayName: Endpoint
        path: external.endpoint
      - description: HeadersSecretRef names a Secret whose every key is sent as a
          header, such as authorization.
        displayName: Headers Secret Ref
        path: external.headersSecretRef
      - displayName: Secret
        path: external.headersSecretRef.name
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
      - description: TLS turns TLS on. Empty, it trusts the system's CAs.
        displayName: TLS
        path: external.tls
      - description: UIURL is where people read the traces. It is only repeated in
          the status.
        displayName: UI URL
        path: external.uiURL
      - description: Image is a Jaeger v2 image. The default follows the operator's
          version.
        displayName: Image
        path: image
      - description: ImagePullSecrets name Secrets in this namespace for pulling the
          image.
        displayName: Image Pull Secrets
        path: imagePullSecrets
      - description: MaxTraces is how many traces Jaeger keeps in memory. The default
          is 1000. It keeps at least 20, since it refuses a search for more than it
          keeps.
        displayName: Max Traces
        path: maxTraces
      - description: NodeSelector is the pod's node selector.
        displayName: Node Selector
        path: nodeSelector
      - description: PodAnnotations are added to the pod.
        displayName: Pod Annotations
        path: podAnnotations
      - description: PodLabels are added to the pod.
        displayName: Pod Labels
        path: podLabels
      - description: PriorityClassName is the pod's priority class.
        displayName: Priority Class Name
        path: priorityClassName
      - description: Resources replace Jaeger's requests and limits. The default limits
          are 256 MiB and half a core.
        displayName: Resources
        path: resources
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:resourceRequirements
      - description: Tolerations are the pod's tolerations.
        displayName: Tolerations
        path: tolerations
      statusDescriptors:
      - description: Conditions are Ready, Deployed and one for each hook, such as
          ImageChecked and AttacherReady.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: ObservedGeneration is the generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
      - description: OTLPAddress is the HOST:PORT that takes spans over gRPC.
        displayName: OTLP Address
        path: otlpAddress
      - description: Release is the name of the Helm release.
        displayName: Release
        path: release
      - description: Revision is the release's deployed revision.
        displayName: Revision
        path: revision
      - description: UIAddress is the URL of the UI. That of an instance's own Jaeger
          is for kubectl port-forward or, with exposeQuery, for the cluster's pods.
        displayName: UI Address
        path: uiAddress
      version: v1alpha1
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
  displayName: Remora
  icon:
  - base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCAxMjggMTI4Ij48Y2lyY2xlIGN4PSI2NCIgY3k9IjY0IiByPSI2NCIgZmlsbD0iIzBiNGY2YyIvPjxwYXRoIGQ9Ik0xNCA2OGM4LTEzIDI2LTE2IDQ2LTE0IDE0IDEgMjYgNiAzOCAxMWwxNi0xMy01IDE3IDUgMTYtMTYtMTJjLTEyIDUtMjQgOS0zOCAxMC0yMCAxLTM4LTMtNDYtMTV6IiBmaWxsPSIjZWFmNmY5Ii8+PHJlY3QgeD0iMjYiIHk9IjQyIiB3aWR0aD0iMzQiIGhlaWdodD0iOSIgcng9IjQuNTAwIiBmaWxsPSIjZjZhMjFlIi8+PHBhdGggZD0iTTM0IDQzdjdtNi03djdtNi03djdtNi03djdNNDAgNjFxNSA4IDAgMTYiIGZpbGw9Im5vbmUiIHN0cm9rZT0iIzBiNGY2YyIgc3Ryb2tlLXdpZHRoPSIyIi8+PGNpcmNsZSBjeD0iMjgiIGN5PSI2NiIgcj0iMyIgZmlsbD0iIzBiNGY2YyIvPjwvc3ZnPgo=
    mediatype: image/svg+xml
  install:
    spec:
      clusterPermissions:
      - rules:
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - nodes
          verbs:
          - list
          - watch
        - apiGroups:
          - authorization.k8s.io
          resources:
          - subjectaccessreviews
          verbs:
          - create
        serviceAccountName: remora
      - rules:
        - apiGroups:
          - ""
          resources:
          - namespaces
          verbs:
          - list
          - watch
        serviceAccountName: remora-attacher
      deployments:
      - label:
          app.kubernetes.io/instance: remora
          app.kubernetes.io/name: remora
          remora.dev/component: operator
        name: remora
        spec:
          replicas: 2
          selector:
            matchLabels:
              app.kubernetes.io/instance: remora
              app.kubernetes.io/name: remora
              remora.dev/component: operator
          strategy:
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
            type: RollingUpdate
          template:
            metadata:
              annotations:
                cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp
                consul.hashicorp.com/connect-inject: "false"
                kubectl.kubernetes.io/default-container: operator
                linkerd.io/inject: disabled
              labels:
                app.kubernetes.io/instance: remora
                app.kubernetes.io/name: remora
                istio.io/dataplane-mode: none
                kuma.io/sidecar-injection: disabled
                remora.dev/component: operator
                sidecar.istio.io/inject: "false"
            spec:
              affinity:
                podAntiAffinity:
                  preferredDuringSchedulingIgnoredDuringExecution:
                  - podAffinityTerm:
                      labelSelector:
                        matchLabels:
                          app.kubernetes.io/instance: remora
                          app.kubernetes.io/name: remora
                          remora.dev/component: operator
                      topologyKey: kubernetes.io/hostname
                    weight: 100
              containers:
              - args:
                - operator
                env:
                - name: WATCH_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['olm.targetNamespaces']
                - name: RELATED_IMAGE_CRYOSTAT
                  value: quay.io/cryostat/cryostat-agent-init:0.7.0
                - name: RELATED_IMAGE_DATADOG
                  value: gcr.io/datadoghq/dd-lib-java-init:v1.68.1
                - name: RELATED_IMAGE_ELASTIC
                  value: docker.elastic.co/observability/apm-agent-java:1.55.1
                - name: RELATED_IMAGE_NEWRELIC
                  value: docker.io/newrelic/newrelic-java-init:8.19.0
                - name: RELATED_IMAGE_OPENTELEMETRY
                  value: ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-java:2.27.0
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: HOST_IP
                  valueFrom:
                    fieldRef:
                      fieldPath: status.hostIP
                - name: MEMORY_LIMIT
                  valueFrom:
                    resourceFieldRef:
                      divisor: "1"
                      resource: limits.memory
                - name: ATTACHER_ACCOUNT
                  value: remora-attacher
                - name: DELIVERY
                  value: InitContainer
                - name: GOGC
                  value: "50"
                - name: LIVE_ATTACH
                  value: "true"
                - name: LOG_LEVEL
                  value: info
                - name: PROVISION_OWN_INSTANCE
                  value: "true"
                - name: RELATED_IMAGE_JAEGER
                  value: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
                - name: RELATED_IMAGE_REMORA
                  value: remora.dev/remora:0.1.0
                - name: TRACING_ENABLED
                  value: "true"
                - name: WEBHOOK_CONFIGURATION
                  value: remora
                - name: WEBHOOK_SERVICE
                  value: remora-webhook
                image: remora.dev/remora:0.1.0
                imagePullPolicy: IfNotPresent
                lifecycle:
                  preStop:
                    sleep:
                      seconds: 3
                livenessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /healthz
                    port: health
                  periodSeconds: 20
                  timeoutSeconds: 15
                name: operator
                ports:
                - containerPort: 9443
                  name: webhook
                  protocol: TCP
                - containerPort: 8080
                  name: metrics
                  protocol: TCP
                - containerPort: 8081
                  name: health
                  protocol: TCP
                readinessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /readyz
                    port: health
                  periodSeconds: 5
                  timeoutSeconds: 10
                resources:
                  limits:
                    memory: 512Mi
                  requests:
                    cpu: 50m
                    memory: 128Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                startupProbe:
                  failureThreshold: 300
                  httpGet:
                    path: /healthz
                    port: health
                  periodSeconds: 2
                  timeoutSeconds: 10
                terminationMessagePolicy: FallbackToLogsOnError
                volumeMounts:
                - mountPath: /tmp
                  name: tmp
              enableServiceLinks: false
              nodeSelector:
                kubernetes.io/os: linux
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: remora
              volumes:
              - emptyDir:
                  sizeLimit: 64Mi
                name: tmp
      - label:
          app.kubernetes.io/instance: remora
          app.kubernetes.io/name: remora
          remora.dev/component: attacher
        name: remora-attacher
        spec:
          replicas: 1
          selector:
            matchLabels:
              app.kubernetes.io/instance: remora
              app.kubernetes.io/name: remora
              remora.dev/component: attacher
          strategy:
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
            type: RollingUpdate
          template:
            metadata:
              annotations:
                cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp
                consul.hashicorp.com/connect-inject: "false"
                kubectl.kubernetes.io/default-container: attacher
                linkerd.io/inject: disabled
              labels:
                app.kubernetes.io/instance: remora
                app.kubernetes.io/name: remora
                istio.io/dataplane-mode: none
                kuma.io/sidecar-injection: disabled
                remora.dev/component: attacher
                sidecar.istio.io/inject: "false"
            spec:
              containers:
              - command:
                - /usr/local/bin/remora-attacher
                env:
                - name: WATCH_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['olm.targetNamespaces']
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: HOST_IP
                  valueFrom:
                    fieldRef:
                      fieldPath: status.hostIP
                - name: MEMORY_LIMIT
                  valueFrom:
                    resourceFieldRef:
                      divisor: "1"
                      resource: limits.memory
                - name: LOG_LEVEL
                  value: info
                - name: RELATED_IMAGE_REMORA
                  value: remora.dev/remora:0.1.0
                - name: TRACING_ENABLED
                  value: "true"
                - name: POD_IP
                  valueFrom:
                    fieldRef:
                      fieldPath: status.podIP
                image: remora.dev/remora:0.1.0
                imagePullPolicy: IfNotPresent
                livenessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /healthz
                    port: health
                  periodSeconds: 20
                  timeoutSeconds: 15
                name: attacher
                ports:
                - containerPort: 8080
                  name: metrics
                  protocol: TCP
                - containerPort: 8081
                  name: health
                  protocol: TCP
                - containerPort: 8082
                  name: jar
                  protocol: TCP
                readinessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /readyz
                    port: health
                  periodSeconds: 5
                  timeoutSeconds: 10
                resources:
                  limits:
                    memory: 512Mi
                  requests:
                    cpu: 50m
                    memory: 128Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                startupProbe:
                  failureThreshold: 300
                  httpGet:
                    path: /healthz
                    port: health
                  periodSeconds: 2
                  timeoutSeconds: 10
                terminationMessagePolicy: FallbackToLogsOnError
                volumeMounts:
                - mountPath: /tmp
                  name: tmp
              enableServiceLinks: false
              nodeSelector:
                kubernetes.io/os: linux
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: remora-attacher
              volumes:
              - emptyDir:
                  sizeLimit: 2304Mi
                name: tmp
      permissions:
      - rules:
        - apiGroups:
          - remora.dev
          resources:
          - javaagents
          - agentcarriers
          - tracinginstances
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - remora.dev
          resources:
          - javaagents/status
          - agentcarriers/status
          - tracinginstances/status
          verbs:
          - get
          - update
          - patch
        - apiGroups:
          - remora.dev
          resources:
          - javaagents/finalizers
          - agentcarriers/finalizers
          - tracinginstances/finalizers
          verbs:
          - update
        - apiGroups:
          - ""
          resources:
          - secrets
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - configmaps
          - services
          - serviceaccounts
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - apps
          resources:
          - deployments
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - rbac.authorization.k8s.io
          resources:
          - roles
          - rolebindings
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - networking.k8s.io
          resources:
          - networkpolicies
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - get
          - list
          - watch
          - create
          - delete
        - apiGroups:
          - apps
          resources:
          - replicasets
          - statefulsets
          - daemonsets
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - batch
          resources:
          - jobs
          - cronjobs
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - argoproj.io
          resources:
          - rollouts
          - experiments
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - apps.openshift.io
          resources:
          - deploymentconfigs
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - replicationcontrollers
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - limitranges
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - events
          verbs:
          - list
        - apiGroups:
          - ""
          - events.k8s.io
          resources:
          - events
          verbs:
          - create
          - patch
        - apiGroups:
          - cert-manager.io
          resources:
          - certificates
          - issuers
          verbs:
          - get
          - list
          - watch
          - create
          - update
          - patch
          - delete
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - patch
        - apiGroups:
          - ""
          resources:
          - pods/log
          verbs:
          - get
        - apiGroups:
          - remora.dev
          resources:
          - jvmreports
          verbs:
          - get
          - list
          - watch
          - create
          - update
        - apiGroups:
          - ""
          resources:
          - pods/exec
          verbs:
          - get
          - create
        - apiGroups:
          - ""
          resources:
          - pods/ephemeralcontainers
          verbs:
          - update
          - patch
        - apiGroups:
          - ""
          resources:
          - pods/eviction
          verbs:
          - create
        - apiGroups:
          - coordination.k8s.io
          resources:
          - leases
          verbs:
          - get
          - list
          - watch
          - create
          - update
        serviceAccountName: remora
      - rules:
        - apiGroups:
          - ""
          resources:
          - pods
          - replicationcontrollers
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - apps
          resources:
          - deployments
          - replicasets
          - statefulsets
          - daemonsets
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - batch
          resources:
          - jobs
          - cronjobs
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - argoproj.io
          resources:
          - rollouts
          - experiments
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - apps.openshift.io
          resources:
          - deploymentconfigs
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - remora.dev
          resources:
          - javaagents
          - agentcarriers
          - jvmreports
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - remora.dev
          resources:
          - tracinginstances
          verbs:
          - list
          - watch
        - apiGroups:
          - coordination.k8s.io
          resources:
          - leases
          verbs:
          - create
        - apiGroups:
          - coordination.k8s.io
          resourceNames:
          - remora-attacher
          resources:
          - leases
          verbs:
          - get
          - update
        serviceAccountName: remora-attacher
    strategy: deployment
  installModes:
  - supported: true
    type: OwnNamespace
  - supported: true
    type: SingleNamespace
  - supported: true
    type: MultiNamespace
  - supported: true
    type: AllNamespaces
  keywords:
  - java
  - jvm
  - agent
  - cryostat
  - opentelemetry
  - jolokia
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: The Remora authors
  relatedImages:
  - image: quay.io/cryostat/cryostat-agent-init:0.7.0
    name: cryostat
  - image: gcr.io/datadoghq/dd-lib-java-init:v1.68.1
    name: datadog
  - image: docker.elastic.co/observability/apm-agent-java:1.55.1
    name: elastic
  - image: docker.io/newrelic/newrelic-java-init:8.19.0
    name: newrelic
  - image: ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation-java:2.27.0
    name: opentelemetry
  - image: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
    name: jaeger
  - image: remora.dev/remora:0.1.0
    name: remora
  version: 0.1.0
  webhookdefinitions:
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: remora
    failurePolicy: Fail
    generateName: authors.remora.dev
    matchPolicy: Equivalent
    rules:
    - apiGroups:
      - remora.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - javaagents
      - agentcarriers
      - tracinginstances
      scope: Namespaced
    sideEffects: None
    targetPort: 9443
    timeoutSeconds: 30
    type: ValidatingAdmissionWebhook
    webhookPath: /validate
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: remora
    failurePolicy: Ignore
    generateName: pods.remora.dev
    matchPolicy: Equivalent
    objectSelector:
      matchExpressions:
      - key: remora.dev/component
        operator: DoesNotExist
    reinvocationPolicy: IfNeeded
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
      scope: Namespaced
    sideEffects: NoneOnDryRun
    targetPort: 9443
    timeoutSeconds: 5
    type: MutatingAdmissionWebhook
    webhookPath: /mutate-pods
