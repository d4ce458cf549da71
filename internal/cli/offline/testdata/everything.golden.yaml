apiVersion: v1
kind: Pod
metadata:
  annotations:
    backup.velero.io/backup-volumes-excludes: remora
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: scratch,remora
    look.remora.dev/inputs: api=34b128df1d00,worker=a8d33147d3ea,logs=ac21da43d98d,proxy=3edda0acc089
    status.remora.dev/profiler: '{"state":"Injected","way":"startup","image":"example.com/profiler:2","revision":"65ac950d","settings":"0620a879","tls":{}}'
    status.remora.dev/rules: '{"state":"Injected","way":"startup","image":"example.com/rules:1","revision":"566d690d","settings":"be523060","tls":{}}'
  labels:
    tls.remora.dev/profiler: "true"
    tls.remora.dev/rules: "true"
  name: ledger
  namespace: billing
spec:
  containers:
  - env:
    - name: JAVA_TOOL_OPTIONS
      value: -Xss1m -javaagent:/remora/launcher.jar=/remora/containers/api
    - name: REGION
      value: theirs
    - name: KEY
      valueFrom:
        secretKeyRef:
          key: key
          name: profiler
          optional: true
    image: example.com/ledger:1
    name: api
    resources:
      limits:
        example.com/gpu: 1
        memory: 1Gi
    volumeMounts:
    - mountPath: /data
      name: data
    - mountPath: /remora
      name: remora
    - mountPath: /remora-off
      name: remora-off
      readOnly: true
    - mountPath: /remora-secrets/profiler
      name: remora-secrets-profiler
      readOnly: true
    - mountPath: /remora-secrets/rules
      name: remora-secrets-rules
      readOnly: true
  - env:
    - name: REGION
      value: ours
    - name: KEY
      valueFrom:
        secretKeyRef:
          key: key
          name: profiler
          optional: true
    - name: _JAVA_OPTIONS
      value: -javaagent:/remora/launcher.jar=/remora/containers/worker
    image: example.com/ledger:1
    name: worker
    volumeMounts:
    - mountPath: /remora
      name: remora
    - mountPath: /remora-off
      name: remora-off
      readOnly: true
    - mountPath: /remora-secrets/profiler
      name: remora-secrets-profiler
      readOnly: true
    - mountPath: /remora-secrets/rules
      name: remora-secrets-rules
      readOnly: true
  - image: example.com/logs:1
    name: logs
  imagePullSecrets:
  - name: registry
  - name: profiler-pull
  initContainers:
  - image: example.com/proxy:1
    name: proxy
    restartPolicy: Always
  - command:
    - /usr/local/bin/remora-helper
    - install
    env:
    - name: POD_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.name
    - name: POD_UID
      valueFrom:
        fieldRef:
          fieldPath: metadata.uid
    - name: POD_IP
      valueFrom:
        fieldRef:
          fieldPath: status.podIP
    - name: NODE_NAME
      valueFrom:
        fieldRef:
          fieldPath: spec.nodeName
    - name: NODE_IP
      valueFrom:
        fieldRef:
          fieldPath: status.hostIP
    - name: REMORA_SETTINGS
      value: '{"containers":{"api":[{"name":"profiler","args":"price=\u0024\u00245,\u0024(NOT_EXPANDED)","properties":{"remora.profiler.ca-file":"${secrets.dir}/ca.crt","remora.profiler.callback-url":"https://${pod.dashedIP}.remora-agent-profiler.billing.svc:7000","remora.profiler.cert-file":"${secrets.dir}/tls.crt","remora.profiler.credentials-file":"${secrets.dir}/credentials","remora.profiler.key-file":"${secrets.dir}/tls.key","remora.profiler.server-url":"https://profiles.monitoring.svc"},"secrets":["tls.crt","tls.key","ca.crt","credentials"],"addresses":[{"property":"remora.profiler.server-url","server":"https://profiles.monitoring.svc"}],"memoryBytes":134217728,"heapBytes":16777216,"appMemoryBytes":134217728,"port":7000},{"name":"rules","properties":{"remora.rules.ca-file":"${secrets.dir}/ca.crt","remora.rules.cert-file":"${secrets.dir}/tls.crt","remora.rules.key-file":"${secrets.dir}/tls.key"},"secrets":["tls.crt","tls.key","ca.crt"],"memoryBytes":134217728,"heapBytes":16777216,"appMemoryBytes":134217728}],"worker":[{"name":"profiler","args":"price=\u0024\u00245,\u0024(NOT_EXPANDED)","properties":{"remora.profiler.ca-file":"${secrets.dir}/ca.crt","remora.profiler.callback-url":"https://${pod.dashedIP}.remora-agent-profiler.billing.svc:7001","remora.profiler.cert-file":"${secrets.dir}/tls.crt","remora.profiler.credentials-file":"${secrets.dir}/credentials","remora.profiler.key-file":"${secrets.dir}/tls.key","remora.profiler.server-url":"https://profiles.monitoring.svc"},"secrets":["tls.crt","tls.key","ca.crt","credentials"],"addresses":[{"property":"remora.profiler.server-url","server":"https://profiles.monitoring.svc"}],"memoryBytes":134217728,"heapBytes":16777216,"appMemoryBytes":134217728,"port":7001},{"name":"rules","properties":{"remora.rules.ca-file":"${secrets.dir}/ca.crt","remora.rules.cert-file":"${secrets.dir}/tls.crt","remora.rules.key-file":"${secrets.dir}/tls.key"},"secrets":["tls.crt","tls.key","ca.crt"],"memoryBytes":134217728,"heapBytes":16777216,"appMemoryBytes":134217728}]}}'
    image: example.com/remora:1
    imagePullPolicy: IfNotPresent
    name: remora-install
    resources:
      limits:
        memory: 1Gi
      requests:
        memory: 16Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      runAsUser: 1000
    volumeMounts:
    - mountPath: /remora
      name: remora
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: remora
      readOnly: true
  - command:
    - /remora/remora-helper
    - copy
    - /opt/profiler.jar
    - /remora/agents/profiler/agent.jar
    image: example.com/profiler:2
    imagePullPolicy: IfNotPresent
    name: remora-copy-profiler
    resources:
      limits:
        memory: 1Gi
      requests:
        memory: 16Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      runAsUser: 1000
    volumeMounts:
    - mountPath: /remora
      name: remora
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: remora
      readOnly: true
  - command:
    - /remora/remora-helper
    - copy
    - /agent.jar
    - /remora/agents/rules/agent.jar
    image: example.com/rules:1
    imagePullPolicy: IfNotPresent
    name: remora-copy-rules
    resources:
      limits:
        memory: 1Gi
      requests:
        memory: 16Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      runAsUser: 1000
    volumeMounts:
    - mountPath: /remora
      name: remora
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: remora
      readOnly: true
  - command:
    - /remora/remora-helper
    - look
    - --added=KEY
    - --hold
    - --
    - JAVA_TOOL_OPTIONS
    - _JAVA_OPTIONS
    - REGION
    - KEY
    env:
    - name: JAVA_TOOL_OPTIONS
      value: -Xss1m
    image: example.com/ledger:1
    name: remora-look-api
    resources:
      limits:
        memory: 1Gi
      requests:
        memory: 16Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      runAsUser: 1000
    volumeMounts:
    - mountPath: /remora
      name: remora
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: remora
      readOnly: true
  - command:
    - /remora/remora-helper
    - look
    - --added=REGION,KEY,_JAVA_OPTIONS
    - --hold
    - --
    - JAVA_TOOL_OPTIONS
    - _JAVA_OPTIONS
    - REGION
    - KEY
    image: example.com/ledger:1
    name: remora-look-worker
    resources:
      limits:
        memory: 1Gi
      requests:
        memory: 16Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      runAsUser: 1000
    volumeMounts:
    - mountPath: /remora
      name: remora
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: remora
      readOnly: true
  notInventedYet:
    big: 9007199254740993
  securityContext:
    runAsUser: 1000
  volumes:
  - emptyDir: {}
    name: scratch
  - name: data
    persistentVolumeClaim:
      claimName: data-ledger-0
  - emptyDir: {}
    name: remora
  - downwardAPI:
      items:
      - fieldRef:
          fieldPath: metadata.annotations['off.remora.dev/profiler']
        path: profiler
      - fieldRef:
          fieldPath: metadata.annotations['off.remora.dev/rules']
        path: rules
    name: remora-off
  - name: remora-secrets-profiler
    projected:
      sources:
      - secret:
          name: remora-agent-profiler-tls
          optional: true
      - secret:
          name: remora-agent-profiler-credentials
          optional: true
  - name: remora-secrets-rules
    projected:
      sources:
      - secret:
          name: remora-agent-rules-tls
          optional: true
