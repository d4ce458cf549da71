package controller

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/decide"
	"remora.dev/remora/internal/attacher/view/viewtest"
	"remora.dev/remora/internal/reason"
)

func TestACallbackNameThatDNSLacksIsReportedAfterAWhile(t *testing.T) {
	w := viewtest.New(viewtest.WantsTLS, viewtest.Labelled, viewtest.Recorded(podstatus.Container{State: podstatus.Loaded, Ran: true, TLS: &podstatus.TLS{}}))
	w.Carrier.Spec.Agent.Port = 9977
	var answer error = &net.DNSError{IsNotFound: true}
	c := &Controller{resolve: func(context.Context, string) ([]string, error) { return nil, answer }}
	v := &subject{Decider: decide.For(w.View()), memory: &retryState{attempts: map[string]attempt{}}}
	checkAt := func(later time.Duration) *reason.Problem {
		v.Now = viewtest.Now.Add(later)
		problem, _ := c.checkCallback(t.Context(), v, v.memory)
		return problem
	}

	assert.Nil(t, checkAt(0))
	status := v.Summarize(v.Steps(), checkAt(time.Minute))
	assert.Equal(t, podstatus.Loaded, status.State)
	assert.Contains(t, status.Message, "10-0-0-7.remora-agent-probe.shop.svc does not resolve")
	answer = nil
	assert.Nil(t, checkAt(time.Hour))
}
