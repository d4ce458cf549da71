# For a Cryostat that is a plain Deployment. Remora's CA signs the agents and the gateway.
# The Secret "cryostat" is yours: it holds the variables for Cryostat's database and storage.
# To reach shop from here, Remora needs publisherNamespaces={monitoring}.
#
#   kubectl annotate -n shop deployment/shop remora.dev/inject-agent=true remora.dev/inject-tls-cert=true
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: cryostat
  namespace: monitoring
spec:
  preset: cryostat
  server:
    url: https://cryostat-agent.monitoring.svc:8282
    workloadRef: {kind: Deployment, name: cryostat}
  targetNamespaces: [shop]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cryostat
  namespace: monitoring
  annotations:
    # Mounts the agents' CA under /truststore, so that Cryostat can call them.
    remora.dev/trust-agents: cryostat
spec:
  selector:
    matchLabels: {app: cryostat}
  template:
    metadata:
      labels: {app: cryostat}
    spec:
      serviceAccountName: cryostat
      containers:
        - name: cryostat
          image: quay.io/cryostat/cryostat:4.2.0
          envFrom:
            - secretRef: {name: cryostat}
          env:
            # Cryostat has no login of its own. Reach its web pages with kubectl port-forward.
            - {name: QUARKUS_HTTP_HOST, value: localhost}
            - {name: QUARKUS_HTTP_PORT, value: "8181"}
        - name: gateway
          image: docker.io/nginxinc/nginx-unprivileged:1.28
          ports:
            - {name: agents, containerPort: 8282}
          volumeMounts:
            - {name: gateway, mountPath: /etc/nginx/conf.d}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: gateway
          configMap: {name: cryostat-gateway}
        # Not optional: both containers read their files once, so the pod waits for them.
        - name: tls
          secret:
            secretName: remora-agent-cryostat.trust
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
              - {key: ca.crt, path: ca.crt}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cryostat
  namespace: monitoring
---
# Cryostat looks up each agent's pod and its owners, and lists no agent if it may not.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cryostat-owners
rules:
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [replicasets, deployments, statefulsets, daemonsets]
    verbs: [get]
---
# Each target namespace needs one.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cryostat-owners
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cryostat-owners}
subjects:
  - {kind: ServiceAccount, name: cryostat, namespace: monitoring}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cryostat-gateway
  namespace: monitoring
data:
  gateway.conf: |
    server {
      listen 8282 ssl;
      ssl_certificate /tls/tls.crt;
      ssl_certificate_key /tls/tls.key;
      ssl_client_certificate /tls/ca.crt;
      ssl_verify_client on;
      client_max_body_size 0;

      # Agents get only the part of the API that they need.
      location ~ ^/(health|api/v4(\.\d+)?/(discovery|credentials)|api/beta/(discovery|recordings|diagnostics/heapdump/upload|targets/[^/]+/smart_triggers/sync))(/|$) {
        proxy_pass http://127.0.0.1:8181;
      }
      location / {
        return 404;
      }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: cryostat-agent
  namespace: monitoring
spec:
  selector: {app: cryostat}
  ports:
    - {name: agents, port: 8282}
