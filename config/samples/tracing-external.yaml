# Sends Remora's spans to an existing collector. Apply it in the operator's namespace, with:
#
#   kubectl create secret generic collector-headers --from-literal=authorization="Bearer TOKEN"
#   kubectl create secret generic collector-ca --from-file=ca.crt
apiVersion: remora.dev/v1alpha1
kind: TracingInstance
metadata:
  name: default
spec:
  external:
    endpoint: otlp.example.com:4317
    uiURL: https://jaeger.example.com
    headersSecretRef:
      name: collector-headers
    tls:
      caSecretRef:
        name: collector-ca
