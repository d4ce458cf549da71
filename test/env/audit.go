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
)

// The user names of the operator and the attacher.
const (
	OperatorUser = "system:serviceaccount:" + Namespace + ":remora"
	AttacherUser = OperatorUser + "-attacher"
)

const auditPolicy = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [
	{"level": "None", "verbs": ["watch"]},
	{"level": "Metadata", "users": ["` + OperatorUser + `", "` + AttacherUser + `"]}
]}`

func (e *Env) auditLog() string { return filepath.Join(e.dir, "audit.log") }

func (e *Env) configureAudit() error {
	policy := filepath.Join(e.dir, "audit.json")
	e.server.ControlPlane.GetAPIServer().Configure().Set("audit-policy-file", policy).Set("audit-log-path", e.auditLog()).Set("audit-log-maxsize", "2000")
	return os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// Request is one of the operator's or the attacher's calls to the API server.
type Request struct {
	Verb string `json:"verb"`
	URI  string `json:"requestURI"`
	User struct {
		Name string `json:"username"`
	} `json:"user"`
}

// Writes reports whether the request can change what is stored.
func (r Request) Writes() bool {
	return !slices.Contains([]string{"get", "list"}, r.Verb) && !strings.Contains(r.URI, "dryRun=")
}

// Requests lists those calls so far, watches aside, in a namespace or with none, in all.
func (e *Env) Requests(t testing.TB, namespace string) []Request {
	t.Helper()
	log, err := os.ReadFile(e.auditLog())
	require.NoError(t, err)
	var requests []Request
	for line := range bytes.Lines(log) {
		var request Request
		inNamespace := namespace == "" || bytes.Contains(line, []byte("/namespaces/"+namespace+"/"))
		if inNamespace && json.Unmarshal(line, &request) == nil {
			requests = append(requests, request)
		}
	}
	return requests
}
