apiVersion: v2
name: remora
description: An operator that puts Java agents into workloads, live and at start, from one annotation
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [java, jvm, agent, cryostat, opentelemetry, jolokia]
annotations:
  artifacthub.io/license: Apache-2.0
  artifacthub.io/operator: "true"
