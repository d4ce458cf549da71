package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/api/v1alpha1"
)

func TestAHaltHolds(t *testing.T) {
	carrier := newScene().old
	carrier.Labels, carrier.Status.Checked.Revision.Name = map[string]string{v1alpha1.LabelAgentUID: "u1"}, "r1"
	for name, test := range map[string]struct {
		halt v1alpha1.Halt
		want bool
	}{
		"of what is offered":      {v1alpha1.Halt{Agent: "old", AgentUID: "u1", SHA256: "1", Revision: "r1"}, true},
		"stored with no revision": {v1alpha1.Halt{SHA256: "1"}, true},
		"of another JAR":          {v1alpha1.Halt{SHA256: "2"}, false},
		"of another revision":     {v1alpha1.Halt{SHA256: "1", Revision: "r0"}, false},
		"of another agent":        {v1alpha1.Halt{Agent: "young", SHA256: "1"}, false},
		"of an earlier JavaAgent": {v1alpha1.Halt{Agent: "old", AgentUID: "u0", SHA256: "1"}, false},
	} {
		assert.Equal(t, test.want, InForce(test.halt, carrier), name)
	}
	halt := v1alpha1.Halt{Resume: "1"}
	assert.False(t, Resumed(halt, []string{"2", "1"}), "while one pod has the old value")
	assert.False(t, Resumed(halt, nil), "while the workload has no pod")
	assert.True(t, Resumed(halt, []string{"2"}))
}
