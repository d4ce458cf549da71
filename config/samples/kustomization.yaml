apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# These become the examples that OperatorHub shows.
resources:
  - javaagent.yaml
  - agentcarrier.yaml
  - tracinginstance.yaml
