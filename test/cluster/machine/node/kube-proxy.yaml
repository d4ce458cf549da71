apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: /node/admin.conf}
mode: nftables
clusterCIDR: 10.244.0.0/16
nftables: {syncPeriod: 10m}
