apiVersion: v2
name: rbac
description: A ServiceAccount with a Role in the release's namespace. By default it has the attacher's rights.
version: 0.1.0
