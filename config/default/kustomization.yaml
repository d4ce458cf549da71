apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
  - ../webhook
patches:
  - target: {kind: CustomResourceDefinition}
    patch: |-
      kind: CustomResourceDefinition
      metadata:
        name: every
        annotations:
          argocd.argoproj.io/sync-options: Delete=false,Prune=false
          helm.sh/resource-policy: keep
sortOptions:
  order: fifo
