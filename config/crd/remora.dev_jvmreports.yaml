---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: jvmreports.remora.dev
spec:
  group: remora.dev
  names:
    categories:
    - remora
    kind: JVMReport
    listKind: JVMReportList
    plural: jvmreports
    shortNames:
    - jvms
    singular: jvmreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workload
      name: Workload
      type: string
    - jsonPath: .status.summary
      name: JVMs
      type: string
    - jsonPath: .status.halts[*].agent
      name: Halted
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: JVMReport holds what Remora has seen in the pods of one workload
          that asks for an agent. Only Remora writes it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: JVMReportSpec says what a report is about.
            properties:
              workload:
                description: |-
                  Workload is the workload, as KIND/NAME. It owns the report. An AgentCarrier's report has an entry for each image that was inspected
                  in the namespace, named by a digest.
                type: string
            type: object
          status:
            description: JVMReportStatus is what the attacher saw in a workload's
              pods, and what its guard concluded.
            properties:
              containers:
                description: Containers has an entry for each agent, container and
                  version of its spec.
                items:
                  description: ContainerReport is what the attacher has seen of one
                    container, for one agent. It names options and variables, and
                    holds none of their values.
                  properties:
                    agent:
                      description: Agent names the agent for which the entry was made.
                      type: string
                    image:
                      description: Image is the image as the pod names it.
                      type: string
                    imageID:
                      description: ImageID is the image that the node ran. A newer
                        pod with another one voids the entry.
                      type: string
                    inputs:
                      description: Inputs is a digest of the image's name, the command
                        and the sources of variables. The entry counts only for those.
                      type: string
                    jvm:
                      description: JVM is Present, None or Unknown. It is absent until
                        a running container was tried.
                      type: string
                    jvms:
                      description: JVMs describes those that ran.
                      items:
                        description: JVM is one running JVM.
                        properties:
                          agents:
                            description: Agents are those that the app loads itself.
                            items:
                              description: OwnAgent is a -javaagent option of the
                                app's.
                              properties:
                                class:
                                  description: Class is its Premain-Class.
                                  type: string
                                jar:
                                  description: JAR is the file's name.
                                  type: string
                              type: object
                            maxItems: 16
                            type: array
                          embedded:
                            description: Embedded says that another program than java
                              started it.
                            type: boolean
                          heapLimit:
                            description: HeapLimit is its largest heap, by its options
                              and the container's limit, in bytes.
                            format: int64
                            type: integer
                          main:
                            description: Main is the main class or JAR.
                            type: string
                          metaspaceLimit:
                            description: MetaspaceLimit is what its options state,
                              in bytes.
                            format: int64
                            type: integer
                          notAtStart:
                            description: NotAtStart says what stands against any agent
                              at start.
                            properties:
                              message:
                                description: Message gives the cause.
                                type: string
                              reason:
                                description: Reason is one of the troubleshooting
                                  page's.
                                type: string
                            type: object
                          notLive:
                            description: NotLive says what stands against any live
                              attach.
                            properties:
                              message:
                                description: Message gives the cause.
                                type: string
                              reason:
                                description: Reason is one of the troubleshooting
                                  page's.
                                type: string
                            type: object
                          remoraAgents:
                            description: RemoraAgents names those that Remora has
                              started.
                            items:
                              type: string
                            maxItems: 16
                            type: array
                          server:
                            description: Server is false for a probe, and for a launcher
                              that waits for its child.
                            type: boolean
                          version:
                            description: Version is the Java version.
                            type: string
                        type: object
                      maxItems: 16
                      type: array
                    lacks:
                      description: Lacks names those that it does not have.
                      items:
                        type: string
                      type: array
                    memoryLimit:
                      description: MemoryLimit is the container's, in bytes.
                      format: int64
                      type: integer
                    memoryOutsideHeap:
                      description: MemoryOutsideHeap is the most that it has used
                        outside the JVM's heap. Above 128 MiB, the memory that Remora's
                        agents state is taken off.
                      format: int64
                      type: integer
                    memoryUsed:
                      description: MemoryUsed is what it used of that.
                      format: int64
                      type: integer
                    name:
                      description: Name is the container's name.
                      type: string
                    notAtStart:
                      description: NotAtStart is what its image, or a failed start,
                        showed to stand against -javaagent.
                      properties:
                        message:
                          description: Message gives the cause.
                          type: string
                        reason:
                          description: Reason is one of the troubleshooting page's.
                          type: string
                      type: object
                    podCreated:
                      description: PodCreated is when the first pod that showed this
                        image was created.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                      type: string
                    resume:
                      description: Resume is the value of remora.dev/resume for which
                        NotAtStart holds.
                      type: string
                    sets:
                      description: Sets names the variables that Remora might use,
                        and that the container has.
                      items:
                        type: string
                      type: array
                    startFailed:
                      description: StartFailed says that a failed start showed it.
                        No inspection can disprove that, so it passes on to the container's
                        next images.
                      type: boolean
                  type: object
                maxItems: 128
                type: array
              eviction:
                description: Eviction is the operator's last. It is written before
                  the pod is evicted.
                properties:
                  pod:
                    description: Pod is its name.
                    type: string
                  time:
                    description: Time is when the eviction was decided.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  uid:
                    description: UID is its UID.
                    type: string
                type: object
              halts:
                description: Halts lists the agents that are stopped for the workload.
                items:
                  description: |-
                    Halt stops one agent for one workload. It holds until the workload's remora.dev/resume annotation
                    changes, or there is a new revision.
                  properties:
                    agent:
                      description: Agent is the agent's name. A halt in a carrier's
                        status that has none is not in a JVMReport yet, and counts
                        by itself.
                      type: string
                    agentUID:
                      description: AgentUID is the UID of its JavaAgent.
                      type: string
                    exitCode:
                      description: ExitCode is that of the container that failed.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    message:
                      description: Message says what happened.
                      type: string
                    resume:
                      description: Resume is the value that the remora.dev/resume
                        annotation had at that time.
                      type: string
                    revision:
                      description: Revision names the revision that is halted. A halt
                        with none holds for every revision of the JAR.
                      type: string
                    sha256:
                      description: SHA256 is the digest of the carrier's JAR at that
                        time.
                      type: string
                    terminationMessage:
                      description: TerminationMessage is that container's, less its
                        "Picked up" lines. Only the JVMReport has it.
                      type: string
                    time:
                      description: Time is when the halt began.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                      type: string
                    workload:
                      description: Workload is the workload, as KIND/NAME.
                      type: string
                  type: object
                maxItems: 128
                type: array
              summary:
                description: Summary names each container's JVMs.
                type: string
              trials:
                description: Trials holds the guard's last experiment with each agent.
                items:
                  description: Trial finds out whether an agent is what makes a container
                    fail.
                  properties:
                    agent:
                      description: Agent is the suspect.
                      type: string
                    container:
                      description: Container is the one that failed.
                      type: string
                    phase:
                      description: Phase is Off, Retrying, Halted, LiveOnly, Cleared
                        or Over.
                      type: string
                    pod:
                      description: Pod is the one in which the agent is off. If a
                        workload's pods do not restart, it is absent, and stands for
                        the next ones.
                      type: string
                    proofSeconds:
                      description: ProofSeconds is how long a run must last to count
                        as sound.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    resume:
                      description: Resume is the value of remora.dev/resume for which
                        the trial holds.
                      type: string
                    since:
                      description: Since is when the phase began.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                      type: string
                  type: object
                maxItems: 128
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
