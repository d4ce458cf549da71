// Package clock is the time by which the operator and the attacher decide and wait. It is the real time, unless a test has
// set another Source before it starts them.
//
// Leases, certificates and the API server's own timestamps always go by the real time.
package clock

import (
	"time"

	"k8s.io/utils/clock"
)

// Source gives the time and the timers.
var Source clock.WithTicker = clock.RealClock{}

// IsReal reports whether Source is the real time.
func IsReal() bool { return Source == clock.WithTicker(clock.RealClock{}) }

// Now is the present time.
func Now() time.Time { return Source.Now() }

// Since is the time that has passed since t.
func Since(t time.Time) time.Duration { return Source.Since(t) }
