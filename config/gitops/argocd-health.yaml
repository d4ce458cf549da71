# Health checks for Argo CD, which takes a kind without one for healthy. Merge them into its ConfigMap:
#
#   kubectl patch -n argocd configmap/argocd-cm --type merge --patch-file config/gitops/argocd-health.yaml
data:
  resource.customizations.health.remora.dev_JavaAgent: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator"}
    end
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, rollout = conditions.Ready, conditions.RolledOut
    local passing = {Checking = true, CarrierPending = true, AttacherUnavailable = true, AgentFilesPending = true, JaegerUnavailable = true}
    if ready == nil then
      return {status = "Progressing", message = "Waiting for the operator"}
    elseif ready.status ~= "True" then
      return {status = passing[ready.reason] and "Progressing" or "Degraded", message = ready.message}
    elseif obj.spec ~= nil and obj.spec.paused then
      return {status = "Suspended", message = "The agent is paused"}
    elseif rollout ~= nil and rollout.status == "False" then
      local byHand = rollout.reason == "RolloutPaused" and status.rollout.failed == nil
      return {status = byHand and "Suspended" or "Degraded", message = rollout.message}
    end
    -- A rollout may take days, and new pods get an agent all the while. So it holds up no later wave.
    return {status = "Healthy", message = rollout and rollout.message or ""}
  resource.customizations.health.remora.dev_AgentCarrier: *health
  resource.customizations.health.remora.dev_TracingInstance: *health
