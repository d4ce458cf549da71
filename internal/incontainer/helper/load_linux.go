package helper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"strconv"
	"time"

	"remora.dev/remora/internal/incontainer/helper/atomicfile"
	"remora.dev/remora/internal/incontainer/jvm/attach"
	"remora.dev/remora/internal/incontainer/launcher"
	"remora.dev/remora/internal/protocol/launch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

const (
	// checkTime is how long the session that loads an agent waits for its check.
	checkTime = 10 * time.Second
	// lastCheckTime is that for a caller who will not look again.
	lastCheckTime = 30 * time.Second
	// exitTime is how long a JVM may take between hanging up and being gone.
	exitTime = 2 * time.Second
)

// attach loads the agent into a JVM that has no record of it. src is set if the JAR was looked at already.
func (s *session) attach(ctx context.Context, src source) wire.Result {
	var problem *reason.Problem
	if src.name == "" {
		if src, problem = s.locate(); problem != nil {
			return obstacle(problem)
		}
	}
	if own, found := s.ownOption(src); found && s.byDigest && !s.Again && cmp.Or(s.Agent.Args, own.Args) == own.Args && len(s.Agent.Properties) == 0 {
		return wire.Result{Outcome: wire.AlreadyLoaded, Way: wire.Startup, SHA256: s.Agent.SHA256}
	} else if found {
		return obstacle(reason.AgentConflict.With("%v loaded this JAR by its own option -javaagent:%s", s.jvm, own.JAR))
	}
	work := workDirOf(s.jvm)
	if !s.DryRun {
		work.sweep()
	}
	if problem := s.preflight(ctx, src); problem != nil {
		// Another session's agent may have taken the port or the room by now.
		if record, found := s.settledRecord(ctx); found && record.State != launch.Refused {
			return s.report(record, wire.AlreadyLoaded)
		}
		return obstacle(problem)
	}
	if s.DryRun {
		return wire.Result{Outcome: wire.WouldLoad, SHA256: s.Agent.SHA256}
	}
	lock, err := work.lock(ctx)
	if err != nil {
		return obstacle(fileProblem(err))
	}
	defer lock.Close() //nolint:errcheck // closing only unlocks
	if record, found := s.settledRecord(ctx); found && record.State != launch.Refused {
		return s.report(record, wire.AlreadyLoaded)
	}
	return s.load(ctx, work, src)
}

// load runs under the lock. It leaves nothing behind in a JVM that it did not get into.
func (s *session) load(ctx context.Context, work workDir, src source) wire.Result {
	id := newID()
	fresh := !work.hasLauncher()
	mayBeIn, err := s.send(ctx, work, src, id)
	var result wire.Result
	if mayBeIn {
		result = s.await(ctx, work, id, err)
	} else {
		result = obstacle(fileProblem(err))
	}
	if fresh && !mayBeIn || !s.jvm.Alive() {
		_ = os.RemoveAll(work.local()) // What stays is for a later sweep.
	}
	return result
}

// newID names a session. A later one sorts after an earlier one.
func newID() string { return strconv.FormatInt(time.Now().UnixNano(), 36) }

// send lays out the files and asks the JVM to load the launcher. It reports whether the JVM may have done so.
func (s *session) send(ctx context.Context, work workDir, src source, id string) (mayBeIn bool, err error) {
	if err := s.layOut(work, src, id); err != nil {
		return false, err
	}
	s.enter(wire.PhaseLoad)
	room, err := attach.Room(ctx, s.jvm)
	if err != nil {
		return false, err
	}
	if problem := room.Lacks(s.Agent.Need()); problem != nil {
		return false, problem
	}
	if s.caller.MayLoad != nil {
		if err := s.caller.MayLoad(); err != nil {
			return false, err
		}
	}
	conn, err := attach.Dial(ctx, s.jvm)
	if err != nil {
		return false, err
	}
	err = conn.Load(ctx, work.launcher(), work.home(s.Agent.Name))
	return !reason.DynamicLoadingDisabled.Is(err) && !reason.NoInstrumentModule.Is(err), err
}

func (s *session) layOut(work workDir, src source, id string) error {
	name := s.Agent.Name
	home := s.jvm.Path(work.home(name))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	jar, dir, err := s.place(src)
	if err != nil {
		return err
	}
	// The JVM may have it open.
	if file := s.jvm.Path(work.launcher()); sizeOf(file) < 0 {
		if err := atomicfile.Write(file, launcher.JAR, 0o400); err != nil {
			return err
		}
	}
	entry := launch.Entry{
		Agent: s.Agent, PodInfo: s.PodInfo, JAR: jar, Tree: s.JAR.Tree, InPlace: s.inPlace(src), Records: work.record(name), Session: id, Again: s.again, Lease: work.lockFile(),
		Dirs: settings.Dirs{Agent: dir, Work: path.Join(work.home(name), "work"), Secrets: work.secrets(name)},
	}
	errs := []error{os.MkdirAll(s.jvm.Path(entry.Dirs.Work), 0o700), writeSecrets(home, s.Secrets)}
	for _, file := range s.Agent.Files {
		errs = append(errs, s.write(entry.TextPath(file), bytes.NewReader(entry.Text(file)), 0o400, "", nil))
	}
	return errors.Join(append(errs, atomicfile.Write(path.Join(home, launch.SettingsName), entry.Encode(), 0o400))...)
}

// await follows the record, which knows more than the JVM's reply: that says only that the launcher ran.
func (s *session) await(ctx context.Context, work workDir, id string, replyErr error) wire.Result {
	var record launch.Record
	var found bool
	attach.Poll(ctx, func() bool {
		record, found = readRecord(s.jvm, work.record(s.Agent.Name))
		found = found && (record.State != launch.Refused || record.Session == id)
		return !found || !s.isLoading(record)
	})
	if replyErr != nil || !found {
		pollFor(ctx, exitTime, func() bool { return !s.jvm.Alive() })
	}
	if found && record.State == launch.Loaded {
		limit := checkTime
		if s.byDigest {
			limit = min(lastCheckTime, launch.Timeout(s.Agent))
		}
		pollFor(ctx, limit, func() bool {
			if again, ok := readRecord(s.jvm, work.record(s.Agent.Name)); ok {
				record = again
			}
			check, _ := s.signs(record)
			return check == "" || check == wire.CheckPassed || record.State != launch.Loaded || !s.jvm.Alive()
		})
	}
	switch {
	case !s.jvm.Alive():
		return wire.Result{Outcome: wire.Died, Problem: reason.JVMDied.With("%v ended while the agent was loading", s.jvm)}
	case found && record.Session == id:
		return s.report(record, wire.Loaded)
	case found:
		return s.report(record, wire.AlreadyLoaded)
	case replyErr != nil:
		return obstacle(reason.Of(replyErr))
	default:
		return obstacle(reason.AttachRejected.With("%v ran Remora's launcher, which could not write its record; a security manager may forbid that", s.jvm))
	}
}

func pollFor(ctx context.Context, limit time.Duration, done func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	attach.Poll(ctx, done)
}
