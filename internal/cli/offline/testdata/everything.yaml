# Two agents in two containers, with TLS and credentials, beside what a pod may have already.
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata: {name: profiler, namespace: monitoring}
spec:
  targetNamespaces: [billing]
  server:
    url: https://profiles.monitoring.svc
    credentialsSecretRef: {name: upload}
  agent:
    image: example.com/profiler:2
    path: /opt/profiler.jar
    port: 7000
    args: price=$$5,$(NOT_EXPANDED)
    env:
    - {name: REGION, value: ours}
    - {name: KEY, valueFrom: {secretKeyRef: {name: profiler, key: key}}}
  carrier:
    imagePullSecrets: [{name: registry}, {name: profiler-pull}]
---
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata: {name: rules, namespace: billing}
spec:
  agent: {image: example.com/rules:1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
  namespace: billing
  annotations:
    remora.dev/inject-agent: profiler,rules
    remora.dev/inject-tls-cert: "true"
    remora.dev/containers: api,worker
spec:
  volumeClaimTemplates: [{metadata: {name: data}}]
  template:
    metadata:
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: scratch}
    spec:
      imagePullSecrets: [{name: registry}]
      securityContext: {runAsUser: 1000}
      notInventedYet: {big: 9007199254740993}
      volumes: [{name: scratch, emptyDir: {}}]
      initContainers: [{name: proxy, image: example.com/proxy:1, restartPolicy: Always}]
      containers:
      - name: api
        image: example.com/ledger:1
        env: [{name: JAVA_TOOL_OPTIONS, value: -Xss1m}, {name: REGION, value: theirs}]
        resources: {limits: {memory: 1Gi, example.com/gpu: 1}}
        volumeMounts: [{name: data, mountPath: /data}]
      - {name: worker, image: example.com/ledger:1}
      - {name: logs, image: example.com/logs:1}
