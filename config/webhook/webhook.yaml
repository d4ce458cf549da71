# Generated from helm-charts/remora by "make generate". DO NOT EDIT.
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora-webhook
  namespace: remora-system
spec:
  ports:
  - name: https-webhook
    port: 443
    protocol: TCP
    targetPort: 9443
  selector:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  annotations:
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: remora-webhook
      namespace: remora-system
      path: /mutate-pods
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  name: pods.remora.dev
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kube-public
      - kube-node-lease
  objectSelector:
    matchExpressions:
    - key: remora.dev/component
      operator: DoesNotExist
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  annotations:
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/instance: remora
    app.kubernetes.io/name: remora
    remora.dev/component: operator
  name: remora
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: remora-webhook
      namespace: remora-system
      path: /validate
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || has(object.spec) != has(oldObject.spec) || (has(object.spec)
      && object.spec != oldObject.spec)
    name: spec-changes
  - expression: oldObject == null || !has(object.spec) || !has(oldObject.spec) ||
      !has(object.spec.paused) || object.spec.paused != true || oldObject.spec.exists(key,
      key != 'paused' && !(key in object.spec)) || object.spec.exists(key, key !=
      'paused' && (!(key in oldObject.spec) || object.spec[key] != oldObject.spec[key]))
    name: more-than-a-pause
  matchPolicy: Equivalent
  name: authors.remora.dev
  rules:
  - apiGroups:
    - remora.dev
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - javaagents
    - agentcarriers
    - tracinginstances
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 30
