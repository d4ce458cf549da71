# Any agent. It learns what Remora knows from system properties under remora.NAME.
agent:
  path: /agent.jar
  memory: 128Mi
  heap: 16Mi
  tlsProperties:
    remora.${agent.name}.cert-file: ${secrets.dir}/tls.crt
    remora.${agent.name}.key-file: ${secrets.dir}/tls.key
    remora.${agent.name}.ca-file: ${secrets.dir}/ca.crt
withServer:
  remora.${agent.name}.server-url: ${server.url}
withPort:
  remora.${agent.name}.callback-url: ${callback.url}
withCredentials:
  remora.${agent.name}.credentials-file: ${secrets.dir}/credentials
server:
  addresses: ["remora.${agent.name}.server-url"]
