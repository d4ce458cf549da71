apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-attacher
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "remora.attacherLabels" . | nindent 4 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "remora.attacherLabels" . | nindent 6 }}
  # A new pod fills its caches first, and acts once the old one has given up the Lease.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      {{- include "remora.podMetadata" (list . "attacher") | nindent 6 }}
    spec:
      serviceAccountName: {{ .Release.Name }}-attacher
      {{- include "remora.podSpec" . | nindent 6 }}
      containers:
        - name: attacher
          image: {{ include "remora.operatorImage" . | quote }}
          imagePullPolicy: {{ .Values.images.pullPolicy }}
          command: [/usr/local/bin/remora-attacher]
          env:
            {{- include "remora.env" (list . "attacher") | nindent 12 }}
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: health, containerPort: 8081, protocol: TCP}
            - {name: jar, containerPort: 8082, protocol: TCP}
          {{- include "remora.probes" . | nindent 10 }}
          resources:
            {{- toYaml .Values.attacher.resources | nindent 12 }}
          securityContext:
            {{- include "remora.containerSecurityContext" . | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
        {{- if .Values.tracing.sidecar.enabled }}
        {{- include "remora.sidecar.container" . | nindent 8 }}
        {{- end }}
      volumes:
        # The attacher keeps at most 2 GiB of agents' files here.
        - name: tmp
          emptyDir: {sizeLimit: 2304Mi}
      {{- /* The rest of the affinity is about the operator's replicas. */}}
      {{- with .Values.affinity.nodeAffinity }}
      affinity:
        nodeAffinity: {{ toJson . }}
      {{- end }}
