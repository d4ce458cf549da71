apiVersion: v2
name: agent-carrier
description: What one Java agent needs in one namespace, which is the attacher's rights, a headless Service, and perhaps a pod with its files.
version: 0.1.0
dependencies:
- name: rbac
  version: 0.1.0
  repository: file://../rbac
