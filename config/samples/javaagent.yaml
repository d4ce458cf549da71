# Offers your own agent to the workloads of this namespace. "remora carrier build" makes the image.
apiVersion: remora.dev/v1alpha1
kind: JavaAgent
metadata:
  name: my-agent
spec:
  agent:
    image: registry.example.com/my-agent:1.0
    path: /agent.jar
    properties:
      my.agent.log.level: info
