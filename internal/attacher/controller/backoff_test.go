package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/internal/attacher/view/viewtest"
)

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	m := retryState{attempts: map[string]attempt{}}
	for _, want := range []time.Duration{initialBackoff, time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second} {
		m.tried("attach", viewtest.Now, 3*time.Second)
		assert.Equal(t, want, m.due("attach", viewtest.Now))
	}
	assert.Zero(t, m.due("other", viewtest.Now))
}
