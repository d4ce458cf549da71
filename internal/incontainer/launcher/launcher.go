// Package launcher holds the JAR that loads agents for Remora. Package launch has the files that it reads and writes.
// Its source is in java/; `make launcher` builds it.
package launcher

import (
	_ "embed"
)

// JAR is the launcher.
//
//go:embed launcher.jar
var JAR []byte

// JARName is the launcher's file name.
const JARName = "launcher.jar"
