package env

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/names"
)

// OperatorUser is the operator's user name.
const OperatorUser = "system:serviceaccount:" + Namespace + ":remora"

const auditPolicy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [
	{"level": "None", "verbs": ["watch"]},
	{"level": "Metadata", "users": ["` + OperatorUser + `"]}
]}`

func (e *Env) auditLog() string { return filepath.Join(e.dir, "audit.log") }

func (e *Env) configureAudit() error {
	policy := filepath.Join(e.dir, "audit.json")
	e.server.ControlPlane.GetAPIServer().Configure().Set("audit-policy-file", policy).Set("audit-log-path", e.auditLog()).Set("audit-log-maxsize", "2000")
	return os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// Request is one of the operator's calls to the API server.
type Request struct {
	Verb string `json:"verb"`
	URI  string `json:"requestURI"`
}

// IsHeartbeat reports whether the request is a carrier's heartbeat, which goes by the clock.
func (r Request) IsHeartbeat() bool {
	return strings.Contains(r.URI, "fieldManager="+names.HeartbeatManager)
}

// Writes reports whether the request can change what is stored.
func (r Request) Writes() bool {
	return !slices.Contains([]string{"get", "list"}, r.Verb) && !strings.Contains(r.URI, "dryRun=")
}

// Requests lists the operator's calls in a namespace so far, watches aside.
func (e *Env) Requests(t testing.TB, namespace string) []Request {
	t.Helper()
	log, err := os.ReadFile(e.auditLog())
	require.NoError(t, err)
	var requests []Request
	for line := range bytes.Lines(log) {
		var request Request
		if bytes.Contains(line, []byte("/namespaces/"+namespace+"/")) && json.Unmarshal(line, &request) == nil {
			requests = append(requests, request)
		}
	}
	return requests
}
