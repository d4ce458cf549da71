// Package version holds the version of this build.
package version

// Version is set by the linker in release builds.
var Version = "0.1.0"
