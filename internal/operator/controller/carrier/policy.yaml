# An attacher's ServiceAccount may exec, so only those who may exec in its namespace may come by its token.
# An operator with liveAttach=false may not, and is known by its right to own objects by an AgentCarrier.
# Every operator of a cluster applies this same text, so it names nothing of any one install.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: remora-attacher-account
  labels: {remora.dev/component: policy}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers, replicationcontrollers, secrets, serviceaccounts/token]
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, replicasets, statefulsets, daemonsets]
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [jobs, cronjobs]
  variables:
    - name: resource
      expression: request.resource.resource
    - name: account
      expression: >-
        variables.resource == 'serviceaccounts' ? request.name :
        variables.resource == 'secrets' ? (
          dyn(object).?type.orValue('') == 'kubernetes.io/service-account-token' ?
            dyn(object).metadata.?annotations[?'kubernetes.io/service-account.name'].orValue('') : '') :
        variables.resource == 'pods' ? dyn(object).?spec.?serviceAccountName.orValue('') :
        variables.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?spec.?serviceAccountName.orValue('') :
        dyn(object).?spec.?template.?spec.?serviceAccountName.orValue('')
    # Scaling, labels and finalizers give no token, and the garbage collector must get through.
    - name: unchanged
      expression: >-
        oldObject != null && (
          variables.resource == 'secrets' ?
            dyn(oldObject).metadata.?annotations[?'kubernetes.io/service-account.name'].orValue('') == variables.account :
          variables.resource == 'pods' ?
            dyn(object).spec.containers == dyn(oldObject).spec.containers &&
            dyn(object).spec.?initContainers == dyn(oldObject).spec.?initContainers &&
            dyn(object).spec.?ephemeralContainers == dyn(oldObject).spec.?ephemeralContainers :
          variables.resource == 'cronjobs' ? dyn(object).spec.jobTemplate == dyn(oldObject).spec.jobTemplate :
          dyn(object).spec.?template == dyn(oldObject).spec.?template)
    # These start the attacher, from a template that was checked here, and have no exec right.
    - name: platform
      expression: >-
        variables.resource == 'serviceaccounts' ? 'system:nodes' in request.userInfo.?groups.orValue([]) :
        variables.resource in ['pods', 'replicasets'] && request.userInfo.username in [
          'system:kube-controller-manager',
          'system:serviceaccount:kube-system:deployment-controller',
          'system:serviceaccount:kube-system:replicaset-controller']
  validations:
    - expression: >-
        !variables.account.startsWith('remora-agent-') || variables.unchanged || variables.platform ||
        authorizer.group('').resource('pods').subresource('exec').namespace(request.namespace).check('create').allowed() ||
        authorizer.group('remora.dev').resource('agentcarriers').subresource('finalizers').namespace(request.namespace).check('update').allowed()
      reason: Forbidden
      messageExpression: >-
        'ServiceAccount ' + variables.account + ' is for an attacher of Remora, which may exec into pods. ' +
        'Use another, or ask for the right to create pods/exec in this namespace.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: remora-attacher-account
  labels: {remora.dev/component: policy}
spec:
  policyName: remora-attacher-account
  validationActions: [Deny]
