{{- if not .Values.external }}
{{- /* The operator and the attacher are outside the mesh, so a proxy here would turn them away. */}}
{{- $meshLabels := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" "kuma.io/sidecar-injection" "disabled" }}
{{- $meshAnnotations := dict "linkerd.io/inject" "disabled" "consul.hashicorp.com/connect-inject" "false" }}
{{- $checksum := dict "checksum/config" (include "jaeger.config" . | sha256sum) }}
{{- $resources := dict "requests" (dict "cpu" "20m" "memory" "64Mi") "limits" (dict "cpu" "500m" "memory" "256Mi") }}
{{- $pullSecrets := .Values.imagePullSecrets | default list }}
{{- range .Values.runtime.imagePullSecrets }}
{{- $pullSecrets = append $pullSecrets (dict "name" .) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "jaeger.metadata" . | nindent 2 }}
spec:
  replicas: 1
  # Two pods would each hold a part of a trace.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "jaeger.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "jaeger.selector" . | fromYaml) (.Values.podLabels | default dict) $meshLabels | toJson }}
      annotations: {{ merge $checksum (.Values.podAnnotations | default dict) $meshAnnotations | toJson }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      # No UID is named: the image has one, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") (.Values.nodeSelector | default dict) | toJson }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ toJson . }}
      {{- end }}
      {{- with $pullSecrets }}
      imagePullSecrets: {{ uniq . | toJson }}
      {{- end }}
      containers:
        - name: jaeger
          image: {{ .Values.image | default .Values.runtime.image | toJson }}
          args: [--config=/etc/jaeger/config.yaml]
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - {name: grpc-otlp, containerPort: 4317, protocol: TCP}
            - {name: http-otlp, containerPort: 4318, protocol: TCP}
            - {name: grpc-query, containerPort: 16685, protocol: TCP}
            - {name: http-ui, containerPort: 16686, protocol: TCP}
            - {name: health, containerPort: 13133, protocol: TCP}
          startupProbe:
            httpGet: {path: /status, port: health}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /status, port: health}
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 6
          resources: {{ .Values.resources | default $resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/jaeger, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: {{ .Release.Name }}
{{- end }}
