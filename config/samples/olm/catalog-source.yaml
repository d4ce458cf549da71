# Offers the image of "make catalog" to every namespace. On OpenShift, use openshift-marketplace.
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: remora
  namespace: olm
spec:
  sourceType: grpc
  displayName: Remora
  image: registry.example.com/remora-catalog:0.1.0
  grpcPodConfig:
    securityContextConfig: restricted
