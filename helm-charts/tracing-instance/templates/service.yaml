{{- if not .Values.external }}
apiVersion: v1
kind: Service
metadata:
  {{- include "jaeger.metadata" . | nindent 2 }}
spec:
  type: ClusterIP
  selector:
    {{- include "jaeger.selector" . | nindent 4 }}
  ports:
    - {name: grpc-otlp, port: 4317, targetPort: 4317, protocol: TCP}
    - {name: http-otlp, port: 4318, targetPort: 4318, protocol: TCP}
    # Without exposeQuery these two serve only kubectl port-forward.
    - {name: grpc-query, port: 16685, targetPort: 16685, protocol: TCP}
    - {name: http-ui, port: 16686, targetPort: 16686, protocol: TCP}
{{- end }}
