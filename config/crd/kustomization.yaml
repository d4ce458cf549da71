apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - remora.dev_agentcarriers.yaml
  - remora.dev_javaagents.yaml
  - remora.dev_jvmreports.yaml
  - remora.dev_tracinginstances.yaml
