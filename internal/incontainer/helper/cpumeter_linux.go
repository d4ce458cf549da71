package helper

import (
	"time"

	"remora.dev/remora/internal/incontainer/jvm/proc"
	"remora.dev/remora/internal/protocol/wire"
)

const (
	// meterInterval bounds the CPU time that a thread takes with it when it ends.
	meterInterval = time.Second
	// maxThreads keeps a result within a message. The time of further threads still counts for the process.
	maxThreads = 20_000
)

// cpuMeter reads from the kernel how much CPU time a process and each of its threads use.
type cpuMeter struct {
	// process is as it was at the start.
	process proc.Process
	threads map[int]*meteredThread
	updated time.Time
}

type meteredThread struct {
	wire.Thread
	// before is the thread's time at the start.
	before wire.CPUTime
}

func timeOf(p proc.Process) wire.CPUTime { return wire.CPUTime{User: p.UserTime, System: p.SystemTime} }

func startCPUMeter(process proc.Process) *cpuMeter {
	m := &cpuMeter{process: process, threads: map[int]*meteredThread{}}
	if now, err := proc.Read(process.PID); err == nil {
		m.process = now
	}
	m.update()
	for _, thread := range m.threads {
		thread.before, thread.Older = thread.CPUTime, true
	}
	return m
}

// update reads the threads' times, unless it has just done so.
func (m *cpuMeter) update() {
	if time.Since(m.updated) >= meterInterval {
		m.read()
	}
}

func (m *cpuMeter) read() {
	m.updated = time.Now()
	for stat := range m.process.ThreadStats() {
		thread := m.threads[stat.PID]
		if thread == nil {
			status, err := proc.Read(stat.PID)
			if err != nil || len(m.threads) == maxThreads {
				continue
			}
			thread = &meteredThread{Thread: wire.Thread{ID: int64(status.InnerPID)}}
			m.threads[stat.PID] = thread
		}
		thread.Name, thread.CPUTime = stat.Name, timeOf(stat)
	}
}

// use returns the times since the start.
func (m *cpuMeter) use() *wire.CPUUse {
	m.read()
	use := &wire.CPUUse{}
	if now, err := proc.Read(m.process.PID); err == nil {
		use.Process = timeOf(now).Minus(timeOf(m.process))
	}
	for _, metered := range m.threads {
		thread := metered.Thread
		thread.CPUTime = thread.Minus(metered.before)
		use.Threads = append(use.Threads, thread)
	}
	return use
}
