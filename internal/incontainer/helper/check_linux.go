package helper

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"time"

	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const connectTime = 3 * time.Second

// check runs the check that the agent was loaded with, and then tries its server.
func (s *session) check(record launch.Record) (wire.Check, *reason.Problem) {
	check, problem := s.signs(record)
	// An agent's own word counts for more than ours: it may go through a proxy.
	if check != wire.CheckFailed && record.Contact != launch.Reached {
		if cause := s.connect(record.Server); cause != "" {
			return wire.CheckUnreached, reason.ServerNotReached.With("the agent runs, but the server in %s %s", record.URLProperty, cause)
		}
	}
	return check, problem
}

// signs is the part of check that costs nothing.
func (s *session) signs(record launch.Record) (wire.Check, *reason.Problem) {
	said := ""
	if record.Said != "" {
		said = "; it printed: " + record.Said
	}
	switch {
	case record.CheckPort != 0 && !s.jvm.Listens(record.CheckPort):
		return wire.CheckFailed, reason.AgentNotWorking.With("the agent is loaded, but %v does not listen on port %d%s", s.jvm, record.CheckPort, said)
	case record.CheckProperty != "" && record.CheckThread != "" && !record.Alive:
		return wire.CheckFailed, reason.AgentNotWorking.With("the agent is loaded, but lacks the property %s or the thread %s%s", record.CheckProperty, record.CheckThread, said)
	case record.CheckProperty != "" && !record.Alive:
		return wire.CheckFailed, reason.AgentNotWorking.With("the agent is loaded, but has not set the property %s%s", record.CheckProperty, said)
	case record.CheckThread != "" && !record.Alive:
		return wire.CheckFailed, reason.AgentNotWorking.With("the agent is loaded, but has not started the thread %s%s", record.CheckThread, said)
	case record.Contact == launch.Unreached:
		return wire.CheckUnreached, reason.ServerNotReached.With("the agent runs, but its server has not taken it%s", said)
	case record.CheckPort != 0 || record.CheckProperty != "" || record.CheckThread != "":
		return wire.CheckPassed, nil
	}
	return "", nil
}

// connect says why the JVM cannot connect to an http or https server, or returns "". It does not quote the address, which may
// be from a Secret. From another network namespace it cannot tell.
func (s *session) connect(server string) (cause string) {
	address, err := url.Parse(server)
	ours, _ := os.Readlink("/proc/self/ns/net")
	theirs, unknown := os.Readlink(s.jvm.Process.Path("ns/net"))
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || (unknown == nil && ours != theirs) {
		return ""
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(address.Hostname(), port), connectTime)
	var lookup *net.DNSError
	switch {
	case err == nil:
		_ = conn.Close()
		return ""
	case errors.As(err, &lookup):
		return "has a name that does not resolve"
	case os.IsTimeout(err):
		return "does not answer"
	}
	return "takes no connection"
}
