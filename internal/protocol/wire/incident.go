package wire

import "time"

// Event is what a Profile samples.
type Event string

// The events.
const (
	CPU   Event = "cpu"
	Alloc Event = "alloc"
	Lock  Event = "lock"
)

// SamplePeriod is the time between two samples of a CPU profile.
const SamplePeriod = 10 * time.Millisecond

// Recording is what a Profile asks for.
type Recording struct {
	Event    Event         `json:"event"`
	Duration time.Duration `json:"duration"`
	// AsyncProfiler holds async-profiler's library for each GOARCH. If it is empty, Flight Recorder makes the recording.
	AsyncProfiler map[string][]byte `json:"asyncProfiler,omitempty"`
}

// CPUTime is time on a processor, in the program's own code and in the kernel.
type CPUTime struct {
	User   time.Duration `json:"user,omitempty"`
	System time.Duration `json:"system,omitempty"`
}

// Plus returns the sum of two times.
func (t CPUTime) Plus(other CPUTime) CPUTime {
	return CPUTime{User: t.User + other.User, System: t.System + other.System}
}

// Minus returns what is left of a time, which is never negative.
func (t CPUTime) Minus(other CPUTime) CPUTime {
	return CPUTime{User: max(t.User-other.User, 0), System: max(t.System-other.System, 0)}
}

// CPUUse is the kernel's account of a JVM during a recording.
type CPUUse struct {
	// Process includes the threads that were too short-lived to be seen.
	Process CPUTime  `json:"process"`
	Threads []Thread `json:"threads"`
	// CallersGetLoops says that this JVM's sampler can count a method that only loops for its caller.
	CallersGetLoops bool `json:"callersGetLoops,omitempty"`
}

// Thread is one thread of a CPUUse.
type Thread struct {
	CPUTime
	// ID is the kernel's ID as the JVM sees it, and Name the first 15 bytes of the thread's name.
	ID   int64  `json:"id"`
	Name string `json:"name"`
	// Older says that the thread was there before the recording began.
	Older bool `json:"older,omitempty"`
}

// File describes one file of a List.
type File struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}
