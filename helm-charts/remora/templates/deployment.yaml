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
      {{- include "remora.podMetadata" (list . "operator") | nindent 6 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      {{- include "remora.podSpec" . | nindent 6 }}
      containers:
        - name: operator
          image: {{ include "remora.operatorImage" . | quote }}
          imagePullPolicy: {{ .Values.images.pullPolicy }}
          args: [operator]
          env:
            {{- include "remora.env" (list . "operator") | nindent 12 }}
          ports:
            - {name: webhook, containerPort: 9443, protocol: TCP}
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: health, containerPort: 8081, protocol: TCP}
          {{- include "remora.probes" . | nindent 10 }}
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
