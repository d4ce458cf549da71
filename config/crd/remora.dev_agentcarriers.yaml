---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agentcarriers.remora.dev
spec:
  group: remora.dev
  names:
    categories:
    - remora
    kind: AgentCarrier
    listKind: AgentCarrierList
    plural: agentcarriers
    singular: agentcarrier
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.pods.loaded
      name: Loaded
      type: integer
    - jsonPath: .status.pods.failed
      name: Failed
      type: integer
    - jsonPath: .status.checked.image
      name: Image
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AgentCarrier makes one agent available in its own namespace.
          Its spec is Helm chart values.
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
            description: AgentCarrierSpec is the values of the agent-carrier chart.
            properties:
              agent:
                description: Agent is required for the custom preset. Otherwise it
                  overrides the preset.
                properties:
                  args:
                    description: Args is the agent's option string. It may hold placeholders.
                    maxLength: 16384
                    type: string
                  check:
                    description: Check tells a working agent from one that merely
                      loaded.
                    properties:
                      port:
                        description: Port demands that the agent's port is listening.
                        type: boolean
                      property:
                        description: Property demands that this system property is
                          set.
                        type: string
                      thread:
                        description: Thread demands a new thread whose name begins
                          with this.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  dir:
                    description: Dir is an absolute directory of the image, all of
                      which travels with the JAR. By default the JAR takes only what
                      its manifest names.
                    pattern: ^(/.*)?$
                    type: string
                  env:
                    description: Env is added to the app's container, at start only.
                      A variable that the app has, from its spec, its image or envFrom,
                      is left alone.
                    items:
                      description: EnvVar represents an environment variable present
                        in a Container.
                      properties:
                        name:
                          description: |-
                            Name of the environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        value:
                          description: |-
                            Variable references $(VAR_NAME) are expanded
                            using the previously defined environment variables in the container and
                            any service environment variables. If a variable cannot be resolved,
                            the reference in the input string will be unchanged. Double $$ are reduced
                            to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                            "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                            Escaped references will never be expanded, regardless of whether the variable
                            exists or not.
                            Defaults to "".
                          type: string
                        valueFrom:
                          description: Source for the environment variable's value.
                            Cannot be used if value is not empty.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: |-
                                    The key to select from the ConfigMap's Data field.
                                    Keys in the BinaryData field are not currently propagated to container env vars.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its
                                    key must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                              x-kubernetes-preserve-unknown-fields: true
                            fieldRef:
                              description: |-
                                Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath
                                    is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the
                                    specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                              x-kubernetes-preserve-unknown-fields: true
                            fileKeyRef:
                              description: |-
                                FileKeyRef selects a key of the env file.
                                Requires the EnvFiles feature gate to be enabled.
                              properties:
                                key:
                                  description: |-
                                    The key within the env file. An invalid key will prevent the pod from starting.
                                    The keys defined within a source may consist of any printable ASCII characters except '='.
                                    During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                  type: string
                                optional:
                                  default: false
                                  description: |-
                                    Specify whether the file or its key must be defined. If the file or key
                                    does not exist, then the env var is not published.
                                    If optional is set to true and the specified key does not exist,
                                    the environment variable will not be set in the Pod's containers.

                                    If optional is set to false and the specified key does not exist,
                                    an error will be returned during Pod creation.
                                  type: boolean
                                path:
                                  description: |-
                                    The path within the volume from which to select the file.
                                    Must be relative and may not contain the '..' path or start with '..'.
                                  type: string
                                volumeName:
                                  description: The name of the volume mount containing
                                    the env file.
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                              x-kubernetes-preserve-unknown-fields: true
                            resourceFieldRef:
                              description: |-
                                Selects a resource of the container: only resources limits and requests
                                (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                              properties:
                                containerName:
                                  description: 'Container name: required for volumes,
                                    optional for env vars'
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: Specifies the output format of the
                                    exposed resources, defaults to "1"
                                  pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: 'Required: resource to select'
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                              x-kubernetes-preserve-unknown-fields: true
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's
                                namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.  Must
                                    be a valid secret key.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key
                                    must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  files:
                    description: Files are laid over the agent's directory, which
                      ${agent.dir} names.
                    items:
                      description: AgentFile is one file, from content, a ConfigMap
                        or an image. Text may hold placeholders.
                      properties:
                        configMapRef:
                          description: ConfigMapRef names text in a ConfigMap beside
                            the JavaAgent.
                          properties:
                            key:
                              description: Key picks one entry of its data.
                              type: string
                            name:
                              description: Name is the ConfigMap's name.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        content:
                          description: Content is the file's text. It shows in the
                            spec of each pod.
                          type: string
                        from:
                          description: From is the file's absolute path in that image.
                          type: string
                        image:
                          description: Image is an image that holds the file.
                          pattern: ^[^\s]*$
                          type: string
                        path:
                          description: Path is relative to the agent's directory.
                          maxLength: 255
                          minLength: 1
                          type: string
                      required:
                      - path
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 32
                    type: array
                  heap:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Heap is what the agent needs in the JVM's heap. The
                      default is the preset's, or for a custom agent that states its
                      memory, as much again.
                    pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                    x-kubernetes-int-or-string: true
                  image:
                    description: 'Image is the carrier: an image that holds the agent''s
                      JAR. It may be FROM scratch.'
                    pattern: ^[^\s]*$
                    type: string
                  live:
                    description: Live says whether the agent can load into a running
                      JVM. The default is true.
                    type: boolean
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Memory is what the agent needs outside the JVM's
                      heap. It has to fit beside a heap that is at its maximum, at
                      start and live.
                    pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                    x-kubernetes-int-or-string: true
                  minJavaVersion:
                    description: MinJavaVersion is the oldest Java feature release
                      that the agent runs on.
                    format: int32
                    maximum: 2147483647
                    minimum: 8
                    type: integer
                  path:
                    description: Path is the JAR's absolute path in the image. The
                      default is /agent.jar.
                    pattern: ^(/.*)?$
                    type: string
                  port:
                    description: Port is the port that the agent listens on.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  properties:
                    additionalProperties:
                      type: string
                    description: Properties become system properties, at start and
                      live. They may hold placeholders.
                    type: object
                  refresh:
                    description: Refresh, set to any new string, makes a revision
                      with the ConfigMaps and the images' tags as they are now.
                    maxLength: 256
                    type: string
                  reloadsCertificates:
                    description: ReloadsCertificates says whether the agent reads
                      renewed certificates. The default is false.
                    type: boolean
                  startFactor:
                    description: StartFactor is how many times as long the agent may
                      make a JVM's start. A new pod's probes allow for that. It is
                      from 1 to 100. The default is 4, and 1 leaves them alone.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  tlsProperties:
                    additionalProperties:
                      type: string
                    description: TLSProperties are added to Properties in pods that
                      ask for a certificate.
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              attacher:
                description: Attacher configures live attach, and the pods that check
                  the agent's images and hold its files.
                properties:
                  concurrency:
                    description: Concurrency is how many pods of one namespace are
                      attached at a time. The default is 4.
                    format: int32
                    maximum: 64
                    minimum: 1
                    type: integer
                  directCopy:
                    description: |-
                      DirectCopy lets a pod fetch the JAR from the attacher over the pod network, encrypted and checked by digest.
                      False sends it through the API server, as happens anyway when the pod cannot reach the attacher. The default is true.
                    type: boolean
                  enabled:
                    description: 'Enabled false grants the attacher no right in the
                      targets: pods get the agent at start only, with no report and
                      no guard.'
                    type: boolean
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector is the node selector of the agent's
                      check and files pods.
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: PodAnnotations are added to the agent's check and
                      files pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: PodLabels are added to the agent's check and files
                      pods.
                    type: object
                  priorityClassName:
                    description: PriorityClassName is the priority class of the agent's
                      check and files pods.
                    type: string
                  resources:
                    description: Resources replace the requests and limits of the
                      agent's check and files pods, which by default are small and
                      fit the namespace's LimitRanges.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    description: Tolerations are the tolerations of the agent's check
                      and files pods.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              delivery:
                description: 'Delivery is how a new pod gets the agent''s files: InitContainer
                  or ImageVolume. The default is the operator''s, which is InitContainer.'
                enum:
                - InitContainer
                - ImageVolume
                type: string
              imagePullSecrets:
                description: ImagePullSecrets name Secrets in the target namespace
                  for pulling the carrier image.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              paused:
                description: Paused stops every new injection and attach. A JavaAgent's
                  carriers follow the JavaAgent's own spec.paused.
                type: boolean
              preset:
                description: 'Preset names a built-in agent: cryostat, datadog, elastic,
                  jmx-exporter, jolokia, newrelic, opentelemetry, pyroscope or custom
                  (the default).'
                type: string
              previous:
                description: Previous is the revision for the workloads that a rollout
                  has not reached, and for those in which the newest is halted.
                properties:
                  agent:
                    description: Agent is the revision's spec.agent.
                    properties:
                      args:
                        description: Args is the agent's option string. It may hold
                          placeholders.
                        maxLength: 16384
                        type: string
                      check:
                        description: Check tells a working agent from one that merely
                          loaded.
                        properties:
                          port:
                            description: Port demands that the agent's port is listening.
                            type: boolean
                          property:
                            description: Property demands that this system property
                              is set.
                            type: string
                          thread:
                            description: Thread demands a new thread whose name begins
                              with this.
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      dir:
                        description: Dir is an absolute directory of the image, all
                          of which travels with the JAR. By default the JAR takes
                          only what its manifest names.
                        pattern: ^(/.*)?$
                        type: string
                      env:
                        description: Env is added to the app's container, at start
                          only. A variable that the app has, from its spec, its image
                          or envFrom, is left alone.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                  x-kubernetes-preserve-unknown-fields: true
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                  x-kubernetes-preserve-unknown-fields: true
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                  x-kubernetes-preserve-unknown-fields: true
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                  x-kubernetes-preserve-unknown-fields: true
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      files:
                        description: Files are laid over the agent's directory, which
                          ${agent.dir} names.
                        items:
                          description: AgentFile is one file, from content, a ConfigMap
                            or an image. Text may hold placeholders.
                          properties:
                            configMapRef:
                              description: ConfigMapRef names text in a ConfigMap
                                beside the JavaAgent.
                              properties:
                                key:
                                  description: Key picks one entry of its data.
                                  type: string
                                name:
                                  description: Name is the ConfigMap's name.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            content:
                              description: Content is the file's text. It shows in
                                the spec of each pod.
                              type: string
                            from:
                              description: From is the file's absolute path in that
                                image.
                              type: string
                            image:
                              description: Image is an image that holds the file.
                              pattern: ^[^\s]*$
                              type: string
                            path:
                              description: Path is relative to the agent's directory.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - path
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 32
                        type: array
                      heap:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Heap is what the agent needs in the JVM's heap.
                          The default is the preset's, or for a custom agent that
                          states its memory, as much again.
                        pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                        x-kubernetes-int-or-string: true
                      image:
                        description: 'Image is the carrier: an image that holds the
                          agent''s JAR. It may be FROM scratch.'
                        pattern: ^[^\s]*$
                        type: string
                      live:
                        description: Live says whether the agent can load into a running
                          JVM. The default is true.
                        type: boolean
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is what the agent needs outside the JVM's
                          heap. It has to fit beside a heap that is at its maximum,
                          at start and live.
                        pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                        x-kubernetes-int-or-string: true
                      minJavaVersion:
                        description: MinJavaVersion is the oldest Java feature release
                          that the agent runs on.
                        format: int32
                        maximum: 2147483647
                        minimum: 8
                        type: integer
                      path:
                        description: Path is the JAR's absolute path in the image.
                          The default is /agent.jar.
                        pattern: ^(/.*)?$
                        type: string
                      port:
                        description: Port is the port that the agent listens on.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      properties:
                        additionalProperties:
                          type: string
                        description: Properties become system properties, at start
                          and live. They may hold placeholders.
                        type: object
                      refresh:
                        description: Refresh, set to any new string, makes a revision
                          with the ConfigMaps and the images' tags as they are now.
                        maxLength: 256
                        type: string
                      reloadsCertificates:
                        description: ReloadsCertificates says whether the agent reads
                          renewed certificates. The default is false.
                        type: boolean
                      startFactor:
                        description: StartFactor is how many times as long the agent
                          may make a JVM's start. A new pod's probes allow for that.
                          It is from 1 to 100. The default is 4, and 1 leaves them
                          alone.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      tlsProperties:
                        additionalProperties:
                          type: string
                        description: TLSProperties are added to Properties in pods
                          that ask for a certificate.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  preset:
                    description: Preset is the revision's preset.
                    type: string
                  revision:
                    description: Revision names the revision, and its images' digests.
                    properties:
                      images:
                        additionalProperties:
                          type: string
                        description: Images maps each image that is named by a tag
                          to its digest for all targets.
                        type: object
                      name:
                        description: Name is the revision's name, which pods and halts
                          repeat.
                        type: string
                      text:
                        description: Text is a digest of the text that it took from
                          ConfigMaps.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              reach:
                description: Reach names the workloads that the rollout has reached.
                properties:
                  also:
                    description: Also lists later places that were taken out of turn,
                      since no earlier workload could try the revision.
                    items:
                      type: string
                    type: array
                  through:
                    description: Through is the last place of the steps so far.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              revision:
                description: Revision is that of the JavaAgent, whose controller sets
                  it.
                properties:
                  images:
                    additionalProperties:
                      type: string
                    description: Images maps each image that is named by a tag to
                      its digest for all targets.
                    type: object
                  name:
                    description: Name is the revision's name, which pods and halts
                      repeat.
                    type: string
                  text:
                    description: Text is a digest of the text that it took from ConfigMaps.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rules:
                description: Rules give the agent to pods that no annotation asks
                  it for. The first match counts.
                items:
                  description: Rule gives the agent to pods by their labels. An annotation's
                    setting outranks the rule's.
                  properties:
                    attachMode:
                      description: AttachMode is remora.dev/attach-mode.
                      enum:
                      - auto
                      - startup
                      - live
                      - mount
                      type: string
                    containers:
                      description: Containers is remora.dev/containers.
                      items:
                        type: string
                      maxItems: 32
                      type: array
                    inject:
                      description: Inject false keeps the later rules from the pods
                        that this one matches. The default is true.
                      type: boolean
                    name:
                      description: Name is how remora explain and remora inject refer
                        to the rule.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    properties:
                      additionalProperties:
                        type: string
                      description: Properties is remora.dev/properties. That annotation
                        outranks it key by key.
                      type: object
                    selector:
                      description: Selector matches a pod's labels. {} matches every
                        pod.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    tls:
                      description: TLS is remora.dev/inject-tls-cert.
                      type: boolean
                  required:
                  - name
                  - selector
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                type: array
              server:
                description: Server is the server that the agent talks to.
                properties:
                  credentials:
                    description: Credentials says that the agent needs the carrier's
                      credentials Secret.
                    type: boolean
                  url:
                    description: URL is the address that agents use.
                    pattern: ^(https?://[^\s/@]+(/\S*)?)?$
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sourceOnly:
                description: |-
                  SourceOnly marks the carrier beside a JavaAgent whose own namespace is no target. It checks the images and holds the files
                  for the targets, and gives the agent to no pod.
                type: boolean
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: agent.image is required for the custom preset
              rule: (has(self.preset) && !(self.preset in ['', 'custom'])) || (has(self.agent)
                && has(self.agent.image) && size(self.agent.image) > 0)
          status:
            default:
              observedGeneration: -1
            description: AgentCarrierStatus is what the operator saw last.
            properties:
              attacherBound:
                description: AttacherBound says that the namespace has the Role that
                  lets the attacher work there.
                type: boolean
              checked:
                description: Checked is the last carrier that passed the check. Pods
                  get no other, but for Previous.
                properties:
                  agent:
                    description: Agent is the revision's spec.agent. Without it, the
                      carrier's spec counts.
                    properties:
                      args:
                        description: Args is the agent's option string. It may hold
                          placeholders.
                        maxLength: 16384
                        type: string
                      check:
                        description: Check tells a working agent from one that merely
                          loaded.
                        properties:
                          port:
                            description: Port demands that the agent's port is listening.
                            type: boolean
                          property:
                            description: Property demands that this system property
                              is set.
                            type: string
                          thread:
                            description: Thread demands a new thread whose name begins
                              with this.
                            type: string
                        type: object
                      dir:
                        description: Dir is an absolute directory of the image, all
                          of which travels with the JAR. By default the JAR takes
                          only what its manifest names.
                        pattern: ^(/.*)?$
                        type: string
                      env:
                        description: Env is added to the app's container, at start
                          only. A variable that the app has, from its spec, its image
                          or envFrom, is left alone.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      files:
                        description: Files are laid over the agent's directory, which
                          ${agent.dir} names.
                        items:
                          description: AgentFile is one file, from content, a ConfigMap
                            or an image. Text may hold placeholders.
                          properties:
                            configMapRef:
                              description: ConfigMapRef names text in a ConfigMap
                                beside the JavaAgent.
                              properties:
                                key:
                                  description: Key picks one entry of its data.
                                  type: string
                                name:
                                  description: Name is the ConfigMap's name.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: Content is the file's text. It shows in
                                the spec of each pod.
                              type: string
                            from:
                              description: From is the file's absolute path in that
                                image.
                              type: string
                            image:
                              description: Image is an image that holds the file.
                              pattern: ^[^\s]*$
                              type: string
                            path:
                              description: Path is relative to the agent's directory.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - path
                          type: object
                        maxItems: 32
                        type: array
                      heap:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Heap is what the agent needs in the JVM's heap.
                          The default is the preset's, or for a custom agent that
                          states its memory, as much again.
                        pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                        x-kubernetes-int-or-string: true
                      image:
                        description: 'Image is the carrier: an image that holds the
                          agent''s JAR. It may be FROM scratch.'
                        pattern: ^[^\s]*$
                        type: string
                      live:
                        description: Live says whether the agent can load into a running
                          JVM. The default is true.
                        type: boolean
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is what the agent needs outside the JVM's
                          heap. It has to fit beside a heap that is at its maximum,
                          at start and live.
                        pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                        x-kubernetes-int-or-string: true
                      minJavaVersion:
                        description: MinJavaVersion is the oldest Java feature release
                          that the agent runs on.
                        format: int32
                        maximum: 2147483647
                        minimum: 8
                        type: integer
                      path:
                        description: Path is the JAR's absolute path in the image.
                          The default is /agent.jar.
                        pattern: ^(/.*)?$
                        type: string
                      port:
                        description: Port is the port that the agent listens on.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      properties:
                        additionalProperties:
                          type: string
                        description: Properties become system properties, at start
                          and live. They may hold placeholders.
                        type: object
                      refresh:
                        description: Refresh, set to any new string, makes a revision
                          with the ConfigMaps and the images' tags as they are now.
                        maxLength: 256
                        type: string
                      reloadsCertificates:
                        description: ReloadsCertificates says whether the agent reads
                          renewed certificates. The default is false.
                        type: boolean
                      startFactor:
                        description: StartFactor is how many times as long the agent
                          may make a JVM's start. A new pod's probes allow for that.
                          It is from 1 to 100. The default is 4, and 1 leaves them
                          alone.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      tlsProperties:
                        additionalProperties:
                          type: string
                        description: TLSProperties are added to Properties in pods
                          that ask for a certificate.
                        type: object
                    type: object
                  dir:
                    description: Dir is the directory that travels with the JAR.
                    type: string
                  files:
                    description: Files are those that come from other images.
                    items:
                      description: CheckedFile is a file of spec.agent.files that
                        was found in its image.
                      properties:
                        from:
                          description: From is the file's path in the image.
                          type: string
                        image:
                          description: Image is the image as it was named.
                          type: string
                        path:
                          description: Path is its path in the agent's directory.
                          type: string
                        pinned:
                          description: Pinned is the image by digest.
                          type: string
                        sha256:
                          description: SHA256 is the file's hex digest.
                          type: string
                        size:
                          description: Size is the file's size in bytes.
                          format: int64
                          type: integer
                      type: object
                    maxItems: 32
                    type: array
                  helperImage:
                    description: HelperImage is Remora's own image, which the check
                      pulled too.
                    type: string
                  helperPinned:
                    description: HelperPinned is that image by digest.
                    type: string
                  image:
                    description: Image is the image as it was named.
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets are those that the check ran with,
                      the default ServiceAccount's included.
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  imageVolumes:
                    description: ImageVolumes is the outcome of trying the images
                      as volumes. It is absent until then, and with delivery by init
                      containers.
                    properties:
                      failure:
                        description: Failure says why pods get init containers. Without
                          one they get image volumes.
                        type: string
                      final:
                        description: Final says that another check would prove nothing,
                          as when only some nodes lack support.
                        type: boolean
                      time:
                        description: Time is when that was found.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                        type: string
                    type: object
                  jar:
                    description: JAR is the JAR's path in the agent's directory.
                    type: string
                  noAgentClass:
                    description: NoAgentClass says that the JAR cannot load into a
                      running JVM.
                    type: boolean
                  path:
                    description: Path is the JAR's path in the image.
                    type: string
                  pinned:
                    description: Pinned is the image by digest.
                    type: string
                  premainClass:
                    description: PremainClass is the JAR's, by which an app's own
                      copy of the agent is known.
                    type: string
                  preset:
                    description: Preset is the revision's preset.
                    type: string
                  revision:
                    description: Revision names the revision.
                    properties:
                      images:
                        additionalProperties:
                          type: string
                        description: Images maps each image that is named by a tag
                          to its digest for all targets.
                        type: object
                      name:
                        description: Name is the revision's name, which pods and halts
                          repeat.
                        type: string
                      text:
                        description: Text is a digest of the text that it took from
                          ConfigMaps.
                        type: string
                    type: object
                  rewritten:
                    additionalProperties:
                      type: string
                    description: |-
                      Rewritten maps each of these images that another webhook replaced in the check's pod, as with a mirror's, to its replacement.
                      Init containers get the replacement, since that webhook may run before Remora's.
                    type: object
                  root:
                    description: Root is that directory's path in the image, with
                      no link in it.
                    type: string
                  sha256:
                    description: SHA256 is the JAR's hex digest.
                    type: string
                  shared:
                    description: Shared says that the check ran beside the JavaAgent,
                      from where the attacher also gets the files.
                    type: boolean
                  size:
                    description: Size is the JAR's size in bytes.
                    format: int64
                    type: integer
                  time:
                    description: Time is when the check last passed, or for a shared
                      one, when it had passed as this namespace took it over.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  tree:
                    description: Tree is the hex digest of the JAR and what travels
                      with it.
                    type: string
                  treeSize:
                    description: TreeSize is their size in bytes.
                    format: int64
                    type: integer
                  unavailable:
                    description: Unavailable says why a later check failed. While
                      it is set, new pods start without the agent.
                    type: string
                  variableFile:
                    description: VariableFile is present if the check's pod got a
                      variable from a file, which takes the feature gate EnvFiles.
                    properties:
                      node:
                        description: Node is the one that the check ran on.
                        type: string
                      unquoted:
                        description: Unquoted says that its kubelet takes quotes as
                          part of the value, as in Kubernetes 1.34.
                        type: boolean
                      usable:
                        description: Usable says that every node's kubelet does the
                          same, so that new pods get their variables that way.
                        type: boolean
                    type: object
                type: object
              conditions:
                description: Conditions are Ready, Deployed and one for each hook,
                  such as ImageChecked and AttacherReady.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              credentials:
                description: Credentials changes when the namespace's copy of the
                  credentials does. It tells nothing of them.
                type: string
              default:
                description: Default is a copy of the operator's record of this namespace's
                  default agent.
                properties:
                  name:
                    description: Name is the agent's name.
                    type: string
                  namespace:
                    description: Namespace is that of its JavaAgent. It is empty for
                      an AgentCarrier that has none.
                    type: string
                  serial:
                    description: Serial rises each time that the default moves, so
                      that a stale copy is known as one.
                    format: int64
                    type: integer
                type: object
              halts:
                description: Halts is the operator's summary of the agent's halts,
                  which the workloads' JVMReports hold.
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
                type: array
              namespace:
                description: Namespace is a copy of the namespace's annotations, for
                  the commands of a user who may not read the namespace.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are the namespace's remora.dev annotations.
                    type: object
                  uid:
                    description: UID is the namespace's UID.
                    type: string
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              pauseRequested:
                description: PauseRequested is a pause that the webhook was not there
                  to admit. It counts at once, and the operator moves it to spec.paused.
                type: boolean
              pods:
                description: Pods counts this namespace's pods.
                properties:
                  failed:
                    description: Failed counts the pods that cannot get it, or where
                      it failed.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  loaded:
                    description: Loaded counts the pods that have the agent.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  needsRestart:
                    description: NeedsRestart counts the pods that get it only at
                      their next start.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  outdated:
                    description: Outdated counts the loaded pods that would get other
                      files, settings or credentials today.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  pending:
                    description: Pending counts the pods that should get it soon.
                    format: int32
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                type: object
              previous:
                description: Previous is spec.previous, once it has passed the check.
                properties:
                  agent:
                    description: Agent is the revision's spec.agent. Without it, the
                      carrier's spec counts.
                    properties:
                      args:
                        description: Args is the agent's option string. It may hold
                          placeholders.
                        maxLength: 16384
                        type: string
                      check:
                        description: Check tells a working agent from one that merely
                          loaded.
                        properties:
                          port:
                            description: Port demands that the agent's port is listening.
                            type: boolean
                          property:
                            description: Property demands that this system property
                              is set.
                            type: string
                          thread:
                            description: Thread demands a new thread whose name begins
                              with this.
                            type: string
                        type: object
                      dir:
                        description: Dir is an absolute directory of the image, all
                          of which travels with the JAR. By default the JAR takes
                          only what its manifest names.
                        pattern: ^(/.*)?$
                        type: string
                      env:
                        description: Env is added to the app's container, at start
                          only. A variable that the app has, from its spec, its image
                          or envFrom, is left alone.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      files:
                        description: Files are laid over the agent's directory, which
                          ${agent.dir} names.
                        items:
                          description: AgentFile is one file, from content, a ConfigMap
                            or an image. Text may hold placeholders.
                          properties:
                            configMapRef:
                              description: ConfigMapRef names text in a ConfigMap
                                beside the JavaAgent.
                              properties:
                                key:
                                  description: Key picks one entry of its data.
                                  type: string
                                name:
                                  description: Name is the ConfigMap's name.
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: Content is the file's text. It shows in
                                the spec of each pod.
                              type: string
                            from:
                              description: From is the file's absolute path in that
                                image.
                              type: string
                            image:
                              description: Image is an image that holds the file.
                              pattern: ^[^\s]*$
                              type: string
                            path:
                              description: Path is relative to the agent's directory.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - path
                          type: object
                        maxItems: 32
                        type: array
                      heap:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Heap is what the agent needs in the JVM's heap.
                          The default is the preset's, or for a custom agent that
                          states its memory, as much again.
                        pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                        x-kubernetes-int-or-string: true
                      image:
                        description: 'Image is the carrier: an image that holds the
                          agent''s JAR. It may be FROM scratch.'
                        pattern: ^[^\s]*$
                        type: string
                      live:
                        description: Live says whether the agent can load into a running
                          JVM. The default is true.
                        type: boolean
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is what the agent needs outside the JVM's
                          heap. It has to fit beside a heap that is at its maximum,
                          at start and live.
                        pattern: ^[+-]?(\d{1,32}(\.\d{0,32})?|\.\d{1,32})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$
                        x-kubernetes-int-or-string: true
                      minJavaVersion:
                        description: MinJavaVersion is the oldest Java feature release
                          that the agent runs on.
                        format: int32
                        maximum: 2147483647
                        minimum: 8
                        type: integer
                      path:
                        description: Path is the JAR's absolute path in the image.
                          The default is /agent.jar.
                        pattern: ^(/.*)?$
                        type: string
                      port:
                        description: Port is the port that the agent listens on.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      properties:
                        additionalProperties:
                          type: string
                        description: Properties become system properties, at start
                          and live. They may hold placeholders.
                        type: object
                      refresh:
                        description: Refresh, set to any new string, makes a revision
                          with the ConfigMaps and the images' tags as they are now.
                        maxLength: 256
                        type: string
                      reloadsCertificates:
                        description: ReloadsCertificates says whether the agent reads
                          renewed certificates. The default is false.
                        type: boolean
                      startFactor:
                        description: StartFactor is how many times as long the agent
                          may make a JVM's start. A new pod's probes allow for that.
                          It is from 1 to 100. The default is 4, and 1 leaves them
                          alone.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      tlsProperties:
                        additionalProperties:
                          type: string
                        description: TLSProperties are added to Properties in pods
                          that ask for a certificate.
                        type: object
                    type: object
                  dir:
                    description: Dir is the directory that travels with the JAR.
                    type: string
                  files:
                    description: Files are those that come from other images.
                    items:
                      description: CheckedFile is a file of spec.agent.files that
                        was found in its image.
                      properties:
                        from:
                          description: From is the file's path in the image.
                          type: string
                        image:
                          description: Image is the image as it was named.
                          type: string
                        path:
                          description: Path is its path in the agent's directory.
                          type: string
                        pinned:
                          description: Pinned is the image by digest.
                          type: string
                        sha256:
                          description: SHA256 is the file's hex digest.
                          type: string
                        size:
                          description: Size is the file's size in bytes.
                          format: int64
                          type: integer
                      type: object
                    maxItems: 32
                    type: array
                  helperImage:
                    description: HelperImage is Remora's own image, which the check
                      pulled too.
                    type: string
                  helperPinned:
                    description: HelperPinned is that image by digest.
                    type: string
                  image:
                    description: Image is the image as it was named.
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets are those that the check ran with,
                      the default ServiceAccount's included.
                    items:
                      description: |-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  imageVolumes:
                    description: ImageVolumes is the outcome of trying the images
                      as volumes. It is absent until then, and with delivery by init
                      containers.
                    properties:
                      failure:
                        description: Failure says why pods get init containers. Without
                          one they get image volumes.
                        type: string
                      final:
                        description: Final says that another check would prove nothing,
                          as when only some nodes lack support.
                        type: boolean
                      time:
                        description: Time is when that was found.
                        format: date-time
                        pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                        type: string
                    type: object
                  jar:
                    description: JAR is the JAR's path in the agent's directory.
                    type: string
                  noAgentClass:
                    description: NoAgentClass says that the JAR cannot load into a
                      running JVM.
                    type: boolean
                  path:
                    description: Path is the JAR's path in the image.
                    type: string
                  pinned:
                    description: Pinned is the image by digest.
                    type: string
                  premainClass:
                    description: PremainClass is the JAR's, by which an app's own
                      copy of the agent is known.
                    type: string
                  preset:
                    description: Preset is the revision's preset.
                    type: string
                  revision:
                    description: Revision names the revision.
                    properties:
                      images:
                        additionalProperties:
                          type: string
                        description: Images maps each image that is named by a tag
                          to its digest for all targets.
                        type: object
                      name:
                        description: Name is the revision's name, which pods and halts
                          repeat.
                        type: string
                      text:
                        description: Text is a digest of the text that it took from
                          ConfigMaps.
                        type: string
                    type: object
                  rewritten:
                    additionalProperties:
                      type: string
                    description: |-
                      Rewritten maps each of these images that another webhook replaced in the check's pod, as with a mirror's, to its replacement.
                      Init containers get the replacement, since that webhook may run before Remora's.
                    type: object
                  root:
                    description: Root is that directory's path in the image, with
                      no link in it.
                    type: string
                  sha256:
                    description: SHA256 is the JAR's hex digest.
                    type: string
                  shared:
                    description: Shared says that the check ran beside the JavaAgent,
                      from where the attacher also gets the files.
                    type: boolean
                  size:
                    description: Size is the JAR's size in bytes.
                    format: int64
                    type: integer
                  time:
                    description: Time is when the check last passed, or for a shared
                      one, when it had passed as this namespace took it over.
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  tree:
                    description: Tree is the hex digest of the JAR and what travels
                      with it.
                    type: string
                  treeSize:
                    description: TreeSize is their size in bytes.
                    format: int64
                    type: integer
                  unavailable:
                    description: Unavailable says why a later check failed. While
                      it is set, new pods start without the agent.
                    type: string
                  variableFile:
                    description: VariableFile is present if the check's pod got a
                      variable from a file, which takes the feature gate EnvFiles.
                    properties:
                      node:
                        description: Node is the one that the check ran on.
                        type: string
                      unquoted:
                        description: Unquoted says that its kubelet takes quotes as
                          part of the value, as in Kubernetes 1.34.
                        type: boolean
                      usable:
                        description: Usable says that every node's kubelet does the
                          same, so that new pods get their variables that way.
                        type: boolean
                    type: object
                type: object
              release:
                description: Release is the name of the Helm release.
                type: string
              revision:
                description: Revision is the release's deployed revision.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              secrets:
                description: Secrets changes when one of the carrier's Secrets does,
                  and has the attacher read them again.
                type: string
              startOnly:
                description: StartOnly says that nothing attaches to running JVMs
                  here, or looks at them.
                type: boolean
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 63 characters, since it is part of an
            annotation's name
          rule: size(self.metadata.name) <= 63
        - message: the name must not be true or false, which remora.dev/inject-agent
            reads as booleans
          rule: '!(self.metadata.name in [''true'', ''false''])'
    served: true
    storage: true
    subresources:
      status: {}
