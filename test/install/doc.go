// Package install tests the ways of installing Remora that need no kubelet: the chart, the files
// generated from it, the OLM bundle and the release archives.
package install
