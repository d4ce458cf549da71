package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/view/viewtest"
)

func TestACanaryOutlivesTheAttacherButNotItsTimeout(t *testing.T) {
	v := For(viewtest.New(viewtest.Attached(time.Second, false)).View())
	canaries := canary.NewTracker(func(string) {})
	canaries.Update("a", v.CanaryState(v.Status))
	next := canary.State{Workload: "Deployment/shop"}
	assert.Equal(t, canary.Wait, canaries.Enter("b", next, viewtest.Now))
	assert.Equal(t, canary.First, canaries.Enter("b", next, viewtest.Now.Add(canary.Timeout)))
}
