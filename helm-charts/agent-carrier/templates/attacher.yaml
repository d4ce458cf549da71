{{- $runtime := .Values.runtime }}
{{- if and (or $runtime.liveAttach $runtime.guardOnly) $runtime.carrier }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "carrier.metadata" . | nindent 2 }}
spec:
  replicas: {{ $runtime.replicas }}
  revisionHistoryLimit: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "carrier.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "carrier.selector" . | fromYaml) $runtime.pod.labels | toJson }}
      annotations: {{ merge (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true") $runtime.pod.annotations | toJson }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") (.Values.attacher.nodeSelector | default dict) | toJson }}
      {{- with $runtime.pod.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- with .Values.attacher.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with .Values.attacher.priorityClassName }}
      priorityClassName: {{ toJson . }}
      {{- end }}
      volumes:
      - name: remora
        emptyDir: {}
      # Only the operator's span relay takes this token.
      - name: relay
        projected:
          sources:
          - serviceAccountToken: {audience: remora.dev/span-relay, expirationSeconds: 3600, path: token}
      {{- with $runtime.carrier.text }}
      - name: text
        configMap: {name: {{ toJson . }}}
      {{- end }}
      {{- with $runtime.previous.text }}
      - name: previous-text
        configMap: {name: {{ toJson . }}, optional: true}
      {{- end }}
      {{- if $runtime.carrier.pinned }}
      initContainers:
      - name: install
        image: {{ toJson $runtime.image }}
        command: [/usr/local/bin/remora-helper, install]
        {{- include "carrier.container" . | nindent 8 }}
        volumeMounts:
        - {name: remora, mountPath: /remora}
      {{- include "carrier.copies" (list . $runtime.carrier "" "/remora/agent/agent.jar") | nindent 6 }}
      {{- with $runtime.previous }}
      {{- include "carrier.copies" (list $ . "previous-" "/remora/previous/agent.jar") | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
      - name: attacher
        image: {{ toJson $runtime.image }}
        command: [/usr/local/bin/remora-attacher]
        {{- include "carrier.container" . | nindent 8 }}
        env:
        - {name: POD_NAMESPACE, value: {{ .Release.Namespace | quote }}}
        - {name: REMORA_AGENT, value: {{ toJson $runtime.agent }}}
        {{- if $runtime.guardOnly }}
        - {name: REMORA_GUARD_ONLY, value: "true"}
        {{- end }}
        {{- if $runtime.carrier.pinned }}
        - {name: REMORA_CONTENT, value: {{ print $runtime.carrier.content " " $runtime.carrier.sha256 | toJson }}}
        {{- end }}
        {{- with $runtime.previous }}
        - {name: REMORA_PREVIOUS_CONTENT, value: {{ print .content " " .sha256 | toJson }}}
        {{- end }}
        - {name: REMORA_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}}
        - {name: RELATED_IMAGE_REMORA, value: {{ toJson $runtime.image }}}
        {{- if dig "directCopy" true .Values.attacher }}
        - {name: REMORA_DIRECT_COPY_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
        {{- end }}
        {{- range $runtime.env }}
        - {{ toJson . }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8080}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 6
        volumeMounts:
        - {name: remora, mountPath: /remora, readOnly: true}
        - {name: relay, mountPath: /var/run/secrets/remora.dev/relay, readOnly: true}
        {{- if $runtime.carrier.text }}
        - {name: text, mountPath: /remora-text/agent, readOnly: true}
        {{- end }}
        {{- if $runtime.previous.text }}
        - {name: previous-text, mountPath: /remora-text/previous, readOnly: true}
        {{- end }}
{{- end }}
