apiVersion: v2
name: rbac
description: A Role in the release's namespace, bound to the attacher's ServiceAccount.
type: library
version: 0.1.0
