---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tracinginstances.remora.dev
spec:
  group: remora.dev
  names:
    categories:
    - remora
    kind: TracingInstance
    listKind: TracingInstanceList
    plural: tracinginstances
    singular: tracinginstance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.otlpAddress
      name: OTLP
      type: string
    - jsonPath: .status.uiAddress
      name: UI
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          TracingInstance runs a Jaeger, or points at an existing collector. Remora's own spans go to the
          one named default in the operator's namespace.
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
            description: TracingInstanceSpec is the values of the tracing-instance
              chart.
            properties:
              exposeQuery:
                description: |-
                  ExposeQuery serves the UI and the query API to the pod network, where any pod can read every trace.
                  Otherwise they listen on loopback, for kubectl port-forward.
                type: boolean
              external:
                description: External points at an existing collector. Nothing runs
                  then, and the other fields have no effect.
                properties:
                  endpoint:
                    description: Endpoint is HOST:PORT, or a URL. With https:// or
                      the tls field, the connection uses TLS.
                    maxLength: 300
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: ports 6831 and 6832 belong to Jaeger's old Thrift protocol;
                        use OTLP over gRPC, usually port 4317
                      rule: '!self.matches('':683[12]/?$'')'
                  headersSecretRef:
                    description: HeadersSecretRef names a Secret whose every key is
                      sent as a header, such as authorization.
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
                  tls:
                    description: TLS turns TLS on. Empty, it trusts the system's CAs.
                    properties:
                      caSecretRef:
                        description: CASecretRef names a Secret whose ca.crt replaces
                          the system's CAs.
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
                      clientCertSecretRef:
                        description: ClientCertSecretRef names a Secret whose tls.crt
                          and tls.key the operator presents.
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
                      serverName:
                        description: ServerName is the name that the collector's certificate
                          must have. The default is the endpoint's host.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  uiURL:
                    description: UIURL is where people read the traces. It is only
                      repeated in the status.
                    pattern: ^(https?://\S+)?$
                    type: string
                required:
                - endpoint
                type: object
                x-kubernetes-preserve-unknown-fields: true
              image:
                description: Image is a Jaeger v2 image. The default follows the operator's
                  version.
                pattern: ^\S*$
                type: string
              imagePullSecrets:
                description: ImagePullSecrets name Secrets in this namespace for pulling
                  the image.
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
              maxTraces:
                description: MaxTraces is how many traces Jaeger keeps in memory.
                  The default is 1000. It keeps at least 20, since it refuses a search
                  for more than it keeps.
                format: int32
                maximum: 1000000
                minimum: 1
                type: integer
              nodeSelector:
                additionalProperties:
                  type: string
                description: NodeSelector is the pod's node selector.
                type: object
              podAnnotations:
                additionalProperties:
                  type: string
                description: PodAnnotations are added to the pod.
                type: object
              podLabels:
                additionalProperties:
                  type: string
                description: PodLabels are added to the pod.
                type: object
              priorityClassName:
                description: PriorityClassName is the pod's priority class.
                type: string
              resources:
                description: Resources replace Jaeger's requests and limits. The default
                  limits are 256 MiB and half a core.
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
                description: Tolerations are the pod's tolerations.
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
          status:
            default:
              observedGeneration: -1
            description: TracingInstanceStatus is what the operator saw last.
            properties:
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              otlpAddress:
                description: OTLPAddress is the HOST:PORT that takes spans over gRPC.
                type: string
              release:
                description: Release is the name of the Helm release.
                type: string
              revision:
                description: Revision is the release's deployed revision.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              uiAddress:
                description: UIAddress is the URL of the UI. That of an instance's
                  own Jaeger is for kubectl port-forward or, with exposeQuery, for
                  the cluster's pods.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
