apiVersion: v2
name: tracing-instance
description: Jaeger v2 in memory, reachable only inside the cluster.
version: 0.1.0
dependencies:
- name: rbac
  version: 0.1.0
  repository: file://../rbac
