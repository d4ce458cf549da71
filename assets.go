// Package remora embeds the files that the operator needs, so that its binary runs from anywhere.
package remora

import "embed"

// Assets holds watches.yaml and the charts that it names.
//
//go:embed watches.yaml all:helm-charts
var Assets embed.FS
