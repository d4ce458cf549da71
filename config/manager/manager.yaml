# Generated from helm-charts/remora by "make generate". DO NOT EDIT.
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora
  namespace: remora-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: remora
      app.kubernetes.io/name: remora
      remora.dev/component: operator
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp
        consul.hashicorp.com/connect-inject: "false"
        kubectl.kubernetes.io/default-container: operator
        linkerd.io/inject: disabled
      labels:
        app.kubernetes.io/instance: remora
        app.kubernetes.io/name: remora
        istio.io/dataplane-mode: none
        kuma.io/sidecar-injection: disabled
        remora.dev/component: operator
        sidecar.istio.io/inject: "false"
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/instance: remora
                  app.kubernetes.io/name: remora
                  remora.dev/component: operator
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args:
        - operator
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOST_IP
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
        - name: MEMORY_LIMIT
          valueFrom:
            resourceFieldRef:
              divisor: "1"
              resource: limits.memory
        - name: ATTACHER_ACCOUNT
          value: remora-attacher
        - name: DELIVERY
          value: InitContainer
        - name: GOGC
          value: "50"
        - name: LIVE_ATTACH
          value: "true"
        - name: LOG_LEVEL
          value: info
        - name: PROVISION_OWN_INSTANCE
          value: "true"
        - name: RELATED_IMAGE_JAEGER
          value: cr.jaegertracing.io/jaegertracing/jaeger:2.12.0
        - name: RELATED_IMAGE_REMORA
          value: remora.dev/remora:0.1.0
        - name: TRACING_ENABLED
          value: "true"
        - name: WEBHOOK_CONFIGURATION
          value: remora
        - name: WEBHOOK_SERVICE
          value: remora-webhook
        image: remora.dev/remora:0.1.0
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 3
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 15
        name: operator
        ports:
        - containerPort: 9443
          name: webhook
          protocol: TCP
        - containerPort: 8080
          name: metrics
          protocol: TCP
        - containerPort: 8081
          name: health
          protocol: TCP
        readinessProbe:
          failureThreshold: 6
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
          timeoutSeconds: 10
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 300
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 2
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp
          name: tmp
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: remora
      volumes:
      - emptyDir:
          sizeLimit: 64Mi
        name: tmp
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: attacher
  name: remora-attacher
  namespace: remora-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: remora
      app.kubernetes.io/name: remora
      remora.dev/component: attacher
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp
        consul.hashicorp.com/connect-inject: "false"
        kubectl.kubernetes.io/default-container: attacher
        linkerd.io/inject: disabled
      labels:
        app.kubernetes.io/instance: remora
        app.kubernetes.io/name: remora
        istio.io/dataplane-mode: none
        kuma.io/sidecar-injection: disabled
        remora.dev/component: attacher
        sidecar.istio.io/inject: "false"
    spec:
      containers:
      - command:
        - /usr/local/bin/remora-attacher
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: HOST_IP
          valueFrom:
            fieldRef:
              fieldPath: status.hostIP
        - name: MEMORY_LIMIT
          valueFrom:
            resourceFieldRef:
              divisor: "1"
              resource: limits.memory
        - name: LOG_LEVEL
          value: info
        - name: RELATED_IMAGE_REMORA
          value: remora.dev/remora:0.1.0
        - name: TRACING_ENABLED
          value: "true"
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        image: remora.dev/remora:0.1.0
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 15
        name: attacher
        ports:
        - containerPort: 8080
          name: metrics
          protocol: TCP
        - containerPort: 8081
          name: health
          protocol: TCP
        - containerPort: 8082
          name: jar
          protocol: TCP
        readinessProbe:
          failureThreshold: 6
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
          timeoutSeconds: 10
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 300
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 2
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp
          name: tmp
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: remora-attacher
      volumes:
      - emptyDir:
          sizeLimit: 2304Mi
        name: tmp
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora
  namespace: remora-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: remora
      app.kubernetes.io/name: remora
      remora.dev/component: operator
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora-metrics
  namespace: remora-system
spec:
  ports:
  - name: metrics
    port: 8080
    protocol: TCP
    targetPort: metrics
  selector:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
