{{- define "remora.webhookMetadata" -}}
name: {{ .Release.Name }}
labels:
  {{- include "remora.labels" . | nindent 2 }}
annotations:
  # AKS would add to the namespaceSelector, which Argo CD takes for drift and a server-side upgrade for a conflict.
  admissions.enforcer/disabled: "true"
{{- if .Values.webhook.certManager.enabled }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}-webhook
{{- end }}
{{- end -}}

{{- /* No caBundle is rendered: the operator or cert-manager owns that field, so GitOps sees no drift. */ -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "remora.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "remora.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https-webhook, port: 443, targetPort: 9443, protocol: TCP}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "remora.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: pods.remora.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: {{ .Release.Name }}-webhook
        namespace: {{ .Release.Namespace | quote }}
        path: /mutate-pods
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    reinvocationPolicy: IfNeeded
    sideEffects: NoneOnDryRun
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    objectSelector:
      matchExpressions:
        - {key: remora.dev/component, operator: DoesNotExist}
    {{- if or .Values.webhook.excludeNamespaces .Values.watchNamespaces }}
    namespaceSelector:
      matchExpressions:
        {{- with .Values.webhook.excludeNamespaces }}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
        {{- end }}
        {{- if .Values.watchNamespaces }}
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ include "remora.namespaces" . }}}
        {{- end }}
    {{- end }}
---
{{- /* Unwatched namespaces are checked too: a resource left there comes alive once they are watched. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "remora.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: authors.remora.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: {{ .Release.Name }}-webhook
        namespace: {{ .Release.Namespace | quote }}
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    timeoutSeconds: 30
    rules:
      - apiGroups: [remora.dev]
        apiVersions: [v1alpha1]
        resources: [javaagents, agentcarriers, tracinginstances]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    # The garbage collector must be able to update metadata while the operator is down.
    matchConditions:
      - name: spec-changes
        expression: >-
          oldObject == null || has(object.spec) != has(oldObject.spec) ||
          (has(object.spec) && object.spec != oldObject.spec)
      # So must the emergency stop. A resume runs code again, and is checked.
      - name: more-than-a-pause
        expression: >-
          oldObject == null || !has(object.spec) || !has(oldObject.spec) ||
          !has(object.spec.paused) || object.spec.paused != true ||
          oldObject.spec.exists(key, key != 'paused' && !(key in object.spec)) ||
          object.spec.exists(key, key != 'paused' && (!(key in oldObject.spec) || object.spec[key] != oldObject.spec[key]))
