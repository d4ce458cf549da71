package helper

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"strings"
	"time"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// premainTime is how long a JVM that was told to load agents at start is left for each of them.
const premainTime = time.Minute

// recordOf returns the launcher's record of the agent in a JVM. One of a load outweighs one of a refusal, and for an agent that
// is known by its digest, a later load outweighs an earlier one.
func (s *session) recordOf(j jvm.JVM) (best launch.Record, found bool) {
	for _, name := range s.recordFiles(j) {
		record, ok := readRecord(j, name)
		switch {
		case !ok || s.again || s.byDigest && record.SHA256 != s.Agent.SHA256:
		case !found || best.State == launch.Refused, s.byDigest && record.State != launch.Refused && record.Session > best.Session:
			best, found = record, true
		}
	}
	return best, found
}

// settledRecord is recordOf the session's JVM. An attach that finds another one loading the agent waits for its outcome,
// as it would have at the lock had it come a moment sooner.
func (s *session) settledRecord(ctx context.Context) (record launch.Record, found bool) {
	waits := s.Mode == wire.Attach && !s.DryRun
	pollFor(ctx, lockTime, func() bool {
		record, found = s.recordOf(s.jvm)
		return !waits || !record.Live || !s.isLoading(record)
	})
	return record, found
}

// isLoading reports whether the record may yet turn into an outcome.
func (s *session) isLoading(record launch.Record) bool {
	return record.State == launch.Loading && time.Now().Before(record.Deadline) && s.jvm.Alive()
}

func (s *session) recordFiles(j jvm.JVM) []string {
	agentsIn := func(dir string) []string {
		if s.byDigest {
			return entries(j.Path(dir))
		}
		return []string{s.Agent.Name}
	}
	var files []string
	for _, home := range startHomes(j) {
		for _, agent := range agentsIn(launch.Records(home, "")) {
			files = append(files, path.Join(launch.Records(home, agent), j.Key()))
		}
	}
	work := workDirOf(j)
	if work.isOurs() {
		for _, agent := range agentsIn(work.home("")) {
			files = append(files, work.record(agent))
		}
	}
	return files
}

// startHomes returns the directories from which the launcher loaded the JVM's agents at start.
func startHomes(j jvm.JVM) []string {
	var homes []string
	for _, agent := range j.JavaAgents() {
		if path.Base(agent.JAR) == launcher.JARName {
			homes = append(homes, agent.Args)
		}
	}
	if len(homes) > 0 {
		return homes
	}
	// The option is in the environment, which only the JVM's user can read. A record's key tells whose it is.
	for _, container := range entries(j.Path(launch.Home(settings.Dir, ""))) {
		homes = append(homes, launch.Home(settings.Dir, container))
	}
	return homes
}

// dueAtStart reports whether a young JVM's own options will load the agent.
func (s *session) dueAtStart() bool {
	for _, agent := range s.jvm.JavaAgents() {
		if path.Base(agent.JAR) == launcher.JARName {
			content, _ := os.ReadFile(s.jvm.Path(path.Join(agent.Args, launch.SettingsName))) // No settings, no agent.
			if given := launch.FromVariable(os.Getenv(settings.EnvAgents)); len(given) > 0 {
				content = given
			}
			if s.jvm.Age() < time.Duration(launch.Position(content, s.Agent.Name))*premainTime {
				return true
			}
		}
	}
	return false
}

// readRecord passes over a record from before the process restarted itself by exec.
func readRecord(j jvm.JVM, name string) (launch.Record, bool) {
	content, _ := os.ReadFile(j.Path(name)) // A missing record has no state.
	if record, found := launch.ParseRecord(content); found && (record.Ticks == 0 || record.Ticks >= j.Born()) {
		return record, true
	}
	return launch.Record{}, false
}

func entries(dir string) []string {
	list, _ := os.ReadDir(dir) // A missing directory has none.
	names := make([]string, len(list))
	for i, entry := range list {
		names[i] = entry.Name()
	}
	return names
}

// report turns a record into a result. loaded is the outcome for an agent that is in.
func (s *session) report(record launch.Record, loaded wire.Outcome) wire.Result {
	s.jvm.Version = cmp.Or(record.Java, s.jvm.Version)
	result := wire.Result{Outcome: loaded, Way: wire.Startup, SHA256: record.SHA256}
	if record.Live {
		result.Way = wire.Live
	}
	result.Earlier = loaded == wire.AlreadyLoaded && !s.isLoading(record)
	switch conflict := s.otherSettings(record); {
	case record.State == launch.Refused:
		return obstacle(record.Problem)
	case conflict != nil:
		return wire.Result{Outcome: wire.Refused, Problem: conflict, Earlier: result.Earlier}
	case record.State == launch.Failed:
		result.Outcome, result.Problem = wire.Failed, record.Problem
	case record.State == launch.Loading && time.Now().Before(record.Deadline):
		result.Outcome, result.Problem = wire.Retry, reason.AgentLoading.With("%v is loading the agent", s.jvm)
	case record.State == launch.Loading:
		result.Outcome, result.Problem = wire.Failed, reason.AgentHung.With("the agent has not finished starting in %v, and its time is up", s.jvm)
	default:
		result.LoadedCerts, result.CurrentCerts = record.Certs, s.certificates(record.SecretsDir)
		if result.Check, result.Problem = s.check(record); record.Holders != "" {
			result.Outcome, result.Problem = wire.Failed, reason.AgentHoldsJVM.With("the app has finished, and the agent's threads keep its JVM alive: %s", record.Holders)
		}
	}
	return result
}

func (s *session) certificates(dir string) map[string]string {
	var certs map[string]string
	for _, name := range entries(s.jvm.Path(dir)) {
		if !strings.HasSuffix(name, ".crt") {
			continue
		}
		if pem, err := os.ReadFile(s.jvm.Path(path.Join(dir, name))); err == nil && !bytes.Contains(pem, []byte("PRIVATE KEY")) {
			if certs == nil {
				certs = map[string]string{}
			}
			certs[name] = string(pem)
		}
	}
	return certs
}
