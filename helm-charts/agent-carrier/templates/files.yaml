{{- with .Values.runtime.files }}
{{- $selector := include "carrier.labels" (list $ "files") | fromYaml }}
{{- $labels := deepCopy $selector }}
{{- range .revisions }}{{ $_ := set $labels (print "content.remora.dev/" .content) "true" }}{{ end }}
# The attacher reads the agent's files from this pod, over exec. The pod opens no port, and has no token.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "carrier.metadata" (list $ "files") | nindent 2 }}
spec:
  replicas: 1
  revisionHistoryLimit: 0
  progressDeadlineSeconds: 300
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge $labels .pod.labels | toJson }}
      annotations: {{ merge (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true") .pod.annotations | toJson }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") ($.Values.attacher.nodeSelector | default dict) | toJson }}
      {{- with .pod.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- with $.Values.attacher.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with $.Values.attacher.priorityClassName }}
      priorityClassName: {{ toJson . }}
      {{- end }}
      volumes:
      - name: remora
        emptyDir: {}
      {{- range .revisions }}
      {{- if .text }}
      - name: text-{{ .content }}
        configMap: {name: {{ toJson .text }}}
      {{- end }}
      {{- end }}
      initContainers:
      - name: install
        image: {{ toJson .image }}
        command: [/usr/local/bin/remora-helper, install]
        {{- include "carrier.container" $ | nindent 8 }}
        volumeMounts:
        - {name: remora, mountPath: /remora}
      {{- range $revision := .revisions }}
      - name: carrier-{{ .content }}
        image: {{ toJson .pinned }}
        {{- /* The attacher checks each digest itself, so this copy hashes nothing. */}}
        {{- $link := printf "/remora/%s/agent.jar" .content }}
        {{- include "carrier.helper" (list $ "copy" (print "--dir=" (.dir | default "")) "--pinned" .path $link .sha256) | nindent 8 }}
      {{- range $i, $file := .files }}
      - name: file-{{ $revision.content }}-{{ add1 $i }}
        image: {{ toJson .pinned }}
        {{- $link := printf "/remora/%s-added/agent.jar" $revision.content }}
        {{- include "carrier.helper" (list $ "add" (print "--as=" .path) .from $link .sha256) | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
      - name: files
        image: {{ toJson .image }}
        command: [/usr/local/bin/remora-helper, wait]
        {{- include "carrier.container" $ | nindent 8 }}
        {{- /* Some policies demand both probes, and that they differ. */}}
        readinessProbe:
          exec: {command: [/usr/local/bin/remora-helper, alive, readiness]}
          periodSeconds: 60
          timeoutSeconds: 20
        livenessProbe:
          exec: {command: [/usr/local/bin/remora-helper, alive, liveness]}
          initialDelaySeconds: 600
          periodSeconds: 600
          timeoutSeconds: 20
        volumeMounts:
        - {name: remora, mountPath: /remora, readOnly: true}
        {{- range .revisions }}
        {{- if .text }}
        - {name: text-{{ .content }}, mountPath: /remora-text/{{ .content }}, readOnly: true}
        {{- end }}
        {{- end }}
{{- end }}
