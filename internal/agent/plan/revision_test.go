package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/request"
)

func TestOutdated(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scene)
		// unrecorded is the answer for a pod with no recorded revision.
		want, unrecorded bool
	}{
		"nothing":                  {change: func(*scene) {}},
		"a refresh with no change": {change: func(s *scene) { s.old.Spec.Agent.Refresh, s.old.Spec.Revision.Name = "1", "r2" }},
		"the headroom or a pause":  {change: func(s *scene) { s.old.Spec.Agent.MinJavaVersion, s.old.Spec.Paused = 11, true }},
		"the JAR":                  {change: func(s *scene) { s.old.Status.Checked.SHA256 = "2" }, want: true, unrecorded: true},
		"a file beside it":         {change: func(s *scene) { s.old.Status.Checked.Tree = "2" }, want: true},
		"a ConfigMap's text":       {change: func(s *scene) { s.old.Status.Checked.Revision.Text = "2" }, want: true},
		"the arguments":            {change: func(s *scene) { s.old.Spec.Agent.Args = "debug" }, want: true},
		"the server":               {change: func(s *scene) { s.old.Spec.Server.URL = "https://other" }, want: true},
		"the credentials":          {change: func(s *scene) { s.old.Status.Credentials = "2" }, want: true},
		"the workload's property":  {change: func(s *scene) { s.asks[v1alpha1.AnnotationProperties] = "a=b" }, want: true},
		"arguments whose image has not passed": {change: func(s *scene) {
			s.old.Status.Checked.Agent, s.old.Spec.Agent.Args = s.old.Spec.Agent.DeepCopy(), "debug"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene("app")
			s.old.Spec.Revision.Name, s.old.Status.Credentials = "r1", "1"
			status := podstatus.Status{State: podstatus.Loaded, SHA256: "1", Got: s.plan().Agents[0].Got}
			test.change(s)
			asked, _ := request.Read(request.Chain{{Kind: request.KindDeployment, Annotations: s.asks}})
			choice := &Choice{Carrier: s.old, Request: asked}
			assert.Equal(t, test.want, Offers{}.Outdated(status, s.old, choice))
			status.Got = podstatus.Got{}
			assert.Equal(t, test.unrecorded, Offers{}.Outdated(status, s.old, choice))
		})
	}
}

func TestANewRevisionLiftsAHalt(t *testing.T) {
	s := newScene("app")
	s.old.Status.Checked.Revision.Name = "r1"
	s.old.Status.Halts = []v1alpha1.Halt{{Workload: "Deployment/cart", SHA256: "1", Revision: "r1"}}
	require.Len(t, s.plan().Refusals, 1)
	s.old.Status.Checked.Revision.Name = "r2"
	assert.Empty(t, s.plan().Refusals)
}
