apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
featureGates: {ImageVolume: true}
clusterDNS: [10.250.0.1]
clusterDomain: cluster.local
tlsCertFile: /node/server.crt
tlsPrivateKeyFile: /node/server.key
authentication:
  x509: {clientCAFile: /node/ca.crt}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# Mounted Secrets follow their source within seconds.
syncFrequency: 10s

# An emulated CPU is ten times too slow for limits that suit a real one. Memory limits hold.
cpuCFSQuota: false
runtimeRequestTimeout: 10m
serializeImagePulls: false
registryPullQPS: 0
eventRecordQPS: 0

# Work that no test needs.
makeIPTablesUtilChains: false
nodeStatusUpdateFrequency: 1m
volumeStatsAggPeriod: 1h
containerLogMonitorInterval: 5m
cpuManagerReconcilePeriod: 1h
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
