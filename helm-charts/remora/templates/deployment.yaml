{{- /* A mesh proxy would stand between the API server and the webhook. */}}
{{- $meshLabels := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" "kuma.io/sidecar-injection" "disabled" }}
{{- $annotations := dict "linkerd.io/inject" "disabled" "consul.hashicorp.com/connect-inject" "false"
  "kubectl.kubernetes.io/default-container" "operator"
  "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "remora.selectorLabels" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        {{- merge (include "remora.labels" . | fromYaml) .Values.podLabels $meshLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict) .Values.podAnnotations $annotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      # A Service's variables could be taken for the operator's own, such as WEBHOOK_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.images.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "remora.operatorImage" . | quote }}
          imagePullPolicy: {{ .Values.images.pullPolicy }}
          args: [operator]
          env:
            {{- include "remora.env" . | nindent 12 }}
          ports:
            - {name: webhook, containerPort: 9443, protocol: TCP}
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: health, containerPort: 8081, protocol: TCP}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 6
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 6
          # The API server keeps calling a pod until it sees the endpoint go.
          lifecycle:
            preStop:
              sleep: {seconds: 3}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- include "remora.containerSecurityContext" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.webhook.certManager.enabled }}
            - {name: serving-certs, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
            {{- end }}
        {{- if .Values.tracing.sidecar.enabled }}
        {{- include "remora.sidecar.container" . | nindent 8 }}
        {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
        {{- if .Values.webhook.certManager.enabled }}
        - name: serving-certs
          secret:
            secretName: {{ .Release.Name }}-webhook-tls
        {{- end }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "remora.selectorLabels" . | nindent 20 }}
        {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{- toYaml (dict $field .) | nindent 6 }}
      {{- end }}
      {{- end }}
