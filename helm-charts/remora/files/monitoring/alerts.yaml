# A Prometheus rule file. The chart wraps it in a PrometheusRule.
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
      - alert: RemoraPodsWithoutAgent
        expr: max by (target_namespace, agent) (remora_pods{state="failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods in {{ $labels.target_namespace }} did not get the agent {{ $labels.agent }}."
          description: Run "remora status -n {{ $labels.target_namespace }}" for each pod's cause and fix.
      - alert: RemoraAdmissionsFailing
        expr: sum by (reason) (increase(remora_admissions_total{result="failed"}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: New pods keep starting without their agent, for the reason {{ $labels.reason }}.
          description: The pods' Events have the cause and the fix.
      - alert: RemoraAdmissionsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(remora_admission_duration_seconds_bucket[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Remora's webhook delays new pods by more than a second.
          description: Look at the operator's CPU and at the API server's latency.
      - alert: RemoraAttachesFailing
        expr: sum by (namespace, reason) (increase(remora_attaches_total{result="failed"}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Attaches in {{ $labels.namespace }} keep failing, for the reason {{ $labels.reason }}.
          description: Run "remora status -n {{ $labels.namespace }}" for each pod's cause and fix.
      - alert: RemoraCertificateExpiring
        expr: min by (agent_namespace, agent, certificate) (remora_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.certificate }} expires in {{ $value | humanizeDuration }}.
          description: Read status.tls of the JavaAgent {{ $labels.agent_namespace }}/{{ $labels.agent }}.
      - alert: RemoraRestartNeeded
        expr: min by (agent_namespace, agent) (remora_restart_deadline_timestamp_seconds) - time() < 3 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: JVMs with the agent {{ $labels.agent }} lose TLS in {{ $value | humanizeDuration }} unless they restart.
          description: Restart the pods that status.tls of the JavaAgent {{ $labels.agent_namespace }}/{{ $labels.agent }} lists.
      - alert: RemoraSpansDropped
        expr: sum by (job) (increase(remora_spans_dropped_total[15m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job }} is losing spans."
          description: Agents are not affected. Read the SpanExport condition of the TracingInstance, or the operator's log.
