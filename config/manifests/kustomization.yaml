apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The input of "make bundle". To put the collector sidecar into the CSV, add:
#   components: [../components/collector-sidecar]
resources:
  - bases/remora.clusterserviceversion.yaml
  - rbac.yaml
  - ../crd
  - ../manager
  - ../webhook
  - ../samples
  - bases/jvmreport.yaml
patches:
  - path: descriptors.yaml
  - path: environment.yaml
