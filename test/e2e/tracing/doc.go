// Package tracing holds the tracing tests that need no kubelet: the operator's binary, a real API
// server and real Jaegers, all on loopback. They have the build tag e2e: run them with make e2e.
package tracing
