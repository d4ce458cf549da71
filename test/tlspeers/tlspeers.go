// Package tlspeers builds a Java agent and a server that call each other over two-way TLS.
// They stand in for the real ones, and read the settings and files that those are documented to.
package tlspeers

import (
	"embed"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/jvms"
)

//go:embed java/*.java
var java embed.FS

// The system properties in which the agent tells how its calls went. In each call the server calls it back.
const (
	// Calls counts the calls that succeeded.
	Calls = "peers.calls"
	// Refused counts the calls that failed because a side rejected the other's certificate.
	Refused = "peers.refused"
	// Failed counts the calls that failed for any cause, after the first success.
	Failed = "peers.failed"
	// LastError describes the last failure.
	LastError = "peers.error"
	// Serials holds the hex serial numbers of the agent's and the server's certificates in the last call.
	Serials = "peers.serials"
)

// JAR returns a JAR that is the agent, and whose main class is the server.
//
// As an agent it keeps the custom preset's contract if its arguments are the agent's name, and then reloads
// its files. With no arguments it keeps Cryostat's: it reads once, takes one CA from a file, and checks its
// caller's password in place of a certificate.
//
// The server's arguments are its port and its directory of files. It reloads those, unless a third argument
// names a directory from whose files it imports one CA each, once, as Cryostat does.
func JAR(t testing.TB) string {
	t.Helper()
	return jvms.JAR(t, sources(t), "Premain-Class: peers.Agent", "Agent-Class: peers.Agent", "Main-Class: peers.Server")
}

// CryostatAgent returns the real agent that CRYOSTAT_AGENT_JAR names, or else a stand-in that registers as that one does.
func CryostatAgent(t testing.TB) string {
	t.Helper()
	if jar := os.Getenv("CRYOSTAT_AGENT_JAR"); jar != "" {
		return jar
	}
	return jvms.JAR(t, sources(t), "Premain-Class: peers.Cryostat", "Agent-Class: peers.Cryostat")
}

func sources(t testing.TB) map[string]string {
	t.Helper()
	entries, err := java.ReadDir("java")
	require.NoError(t, err)
	sources := map[string]string{}
	for _, entry := range entries {
		text, err := java.ReadFile(path.Join("java", entry.Name()))
		require.NoError(t, err)
		sources[entry.Name()] = string(text)
	}
	return sources
}
