# A Prometheus rule file. The chart wraps it in a PrometheusRule.
#
# A counter's series begins at its first event, which increase() cannot see. So a series that is new counts in full.
groups:
  - name: remora
    rules:
      - alert: RemoraOperatorDown
        expr: absent(up{job="remora-operator"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of Remora's operator is up.
          description: New pods start without their agents. Look at the operator's Deployment.
      - alert: RemoraReconcilesFailing
        expr: sum by (controller) (increase(controller_runtime_reconcile_errors_total{job="remora-operator"}[20m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Remora's {{ $labels.controller }} controller keeps failing.
          description: Run "kubectl get remora -A", and read the conditions of what is not ready.
      # The range bridges a change of leader, and the moment in which a failed check is tried again.
      - alert: RemoraTargetsNotReady
        expr: >-
          count by (agent_namespace, agent, condition, reason) (
            max by (agent_namespace, agent, target_namespace, condition, reason) (
              max_over_time(remora_agent_condition{kind="AgentCarrier", condition!="Ready", reason!=""}[2m])))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The agent {{ $labels.agent }} says {{ $labels.reason }} in {{ $value }} namespaces.
          description: Run "kubectl get agentcarriers -A" for the namespaces, and "remora explain {{ $labels.reason }}" for the fix.
      # It leaves out what the alert above says, and a rollout that takes its course.
      - alert: RemoraAgentNotReady
        expr: >-
          max by (agent_namespace, agent, condition, reason) (
            max_over_time(remora_agent_condition{kind="JavaAgent", condition!="Ready", reason!="", reason!="RollingOut"}[2m]))
          unless on (agent_namespace, agent, reason) max_over_time(remora_agent_condition{kind="AgentCarrier"}[2m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The JavaAgent {{ $labels.agent_namespace }}/{{ $labels.agent }} says {{ $labels.reason }}.
          description: Its {{ $labels.condition }} condition has the cause and the fix.
      - alert: RemoraPodsWithoutAgent
        expr: max by (target_namespace, agent) (remora_pods{state="failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods in {{ $labels.target_namespace }} did not get the agent {{ $labels.agent }}."
          description: Run "remora status -n {{ $labels.target_namespace }}" for each pod's cause and fix.
      - alert: RemoraPodsWaiting
        expr: >-
          max by (target_namespace, agent) (remora_pods{state="pending"}) > 0
          unless on (target_namespace, agent) remora_agent_condition{condition="Paused"}
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} pods in {{ $labels.target_namespace }} wait for the agent {{ $labels.agent }}."
          description: Run "remora status -n {{ $labels.target_namespace }}" for what they wait for.
      - alert: RemoraAdmissionsFailing
        expr: >-
          sum by (reason) (
            (max_over_time(remora_admissions_total{result="failed"}[30m]) unless remora_admissions_total offset 30m)
            or increase(remora_admissions_total{result="failed"}[30m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: New pods start without their agent, for the reason {{ $labels.reason }}.
          description: The pods' Events have the cause and the fix.
      - alert: RemoraAdmissionsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(remora_admission_duration_seconds_bucket[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Remora's webhook delays new pods by more than a second.
          description: Look at the operator's CPU and at the API server's latency.
      - alert: RemoraAttachesFailing
        expr: >-
          sum by (target_namespace, reason) (
            (max_over_time(remora_attaches_total{result="failed"}[30m]) unless remora_attaches_total offset 30m)
            or increase(remora_attaches_total{result="failed"}[30m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Attaches in {{ $labels.target_namespace }} fail, for the reason {{ $labels.reason }}.
          description: Run "remora status -n {{ $labels.target_namespace }}" for each pod's cause and fix.
      - alert: RemoraJVMDied
        expr: >-
          sum by (target_namespace) (
            (max_over_time(remora_attaches_total{reason="JVMDied"}[30m]) unless remora_attaches_total offset 30m)
            or increase(remora_attaches_total{reason="JVMDied"}[30m])) > 0
          or sum by (target_namespace) (
            (max_over_time(remora_halts_total{reason="JVMDied"}[30m]) unless remora_halts_total offset 30m)
            or increase(remora_halts_total{reason="JVMDied"}[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A JVM in {{ $labels.target_namespace }} ended as it got an agent, or soon after.
          description: Run "remora status -n {{ $labels.target_namespace }}" for the pods, and "remora pause AGENT" to stop the agent everywhere.
      - alert: RemoraCertificateExpiring
        expr: >-
          min by (agent_namespace, agent) (remora_certificate_expiry_timestamp_seconds) - time()
          < max by (agent_namespace, agent) (remora_certificate_margin_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A certificate of the agent {{ $labels.agent }} should have been replaced, and expires in {{ $value | humanizeDuration }}.
          description: Read status.tls of the JavaAgent {{ $labels.agent_namespace }}/{{ $labels.agent }}.
      - alert: RemoraRestartNeeded
        expr: min by (agent_namespace, agent) (remora_restart_deadline_timestamp_seconds) - time() < 3 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: JVMs with the agent {{ $labels.agent }} lose TLS in {{ $value | humanizeDuration }} unless they restart.
          description: Restart the pods that status.tls of the JavaAgent {{ $labels.agent_namespace }}/{{ $labels.agent }} lists.
      - alert: RemoraSpansDropped
        expr: sum by (job) (increase(remora_spans_dropped_total[30m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job }} is losing spans."
          description: Agents are not affected. Read the SpanExport condition of the TracingInstance, or the operator's log.
