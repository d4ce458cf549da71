agent:
  path: /agent.jar
  memory: 16Mi
