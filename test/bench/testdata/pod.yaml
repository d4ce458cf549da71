# An ordinary Java service. The API server adds its defaults and managed fields.
metadata:
  namespace: default
  generateName: orders-7d9c6b5f4-
  labels: {app.kubernetes.io/name: orders, app.kubernetes.io/version: 3.2.1, pod-template-hash: 7d9c6b5f4}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
spec:
  serviceAccountName: orders
  securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
  - name: app
    image: example.com/orders:3.2.1
    ports: [{name: http, containerPort: 8080}]
    env:
    - {name: JAVA_TOOL_OPTIONS, value: "-XX:MaxRAMPercentage=70"}
    - {name: SPRING_PROFILES_ACTIVE, value: production}
    - {name: DATABASE_URL, value: "jdbc:postgresql://orders-db/orders"}
    - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: orders-db, key: password}}}
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 1Gi}}
    readinessProbe: {httpGet: {path: /actuator/health/readiness, port: http}}
    livenessProbe: {httpGet: {path: /actuator/health/liveness, port: http}}
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
    volumeMounts:
    - {name: config, mountPath: /config}
    - {name: tmp, mountPath: /tmp}
    - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  volumes:
  - {name: config, configMap: {name: orders}}
  - {name: tmp, emptyDir: {}}
  - name: token
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3607}
      - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
      - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
