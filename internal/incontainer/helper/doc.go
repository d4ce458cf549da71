// Package helper carries out a wire.Request: it finds the JVM, checks that loading is safe, lays out the files
// and has the JVM load the launcher. It knows nothing of Kubernetes.
package helper
