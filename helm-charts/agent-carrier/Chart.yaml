apiVersion: v2
name: agent-carrier
description: One Java agent's attacher and headless Service in one namespace.
version: 0.1.0
dependencies:
- name: rbac
  version: 0.1.0
  repository: file://../rbac
  condition: runtime.liveAttach
- name: rbac
  alias: guard
  version: 0.1.0
  repository: file://../rbac
  condition: runtime.guardOnly
