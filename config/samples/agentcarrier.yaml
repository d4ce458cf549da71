# A JavaAgent makes one of these in each target. Alone, it serves its namespace, without TLS.
apiVersion: remora.dev/v1alpha1
kind: AgentCarrier
metadata:
  name: my-local-agent
spec:
  agent:
    image: registry.example.com/my-agent:1.0
  attacher:
    concurrency: 2
