// Package e2e holds the end-to-end tests. They have the build tag e2e: run them with make e2e.
package e2e
