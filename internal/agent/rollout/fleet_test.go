package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
)

const tick = 20 * time.Second

// fleet simulates a cluster and its operator. It fails the test when an eviction breaks a rule.
type fleet struct {
	t      *testing.T
	random *rand.Rand
	// faults is how often a pass is lost, a read fails, or an eviction's answer is wrong.
	faults       float64
	now, started time.Time
	// agent is as it is stored, and offered is what the targets have.
	agent    *v1alpha1.JavaAgent
	revision string
	offered  v1alpha1.AgentCarrierSpec
	apps     []*app
	byName   map[string]*app
	evicted  map[types.UID]bool
	serial   int
}

type app struct {
	source   request.Source
	place    string
	pods     []*simPod
	replicas int
	canary   bool
	exempt   string
	// budgetUntil is how long its disruption budget refuses. sick has a pod that is never ready.
	budgetUntil time.Time
	sick        bool
	// crashesOn is a revision that the guard convicts, and hangsOn one with which it is never ready. missed gives new pods no agent.
	crashesOn, hangsOn string
	missed             bool
	halted             []string
	evictions          int
	// noNewPodUntil holds back a replacement, as a controller or a cache that lags does.
	noNewPodUntil time.Time
}

type simPod struct {
	Pod
	ready, gone time.Time
}

func newFleet(t *testing.T, seed uint64, apps int, steps ...string) *fleet {
	f := &fleet{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), revision: "r1",
		agent: &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}, byName: map[string]*app{}, evicted: map[types.UID]bool{},
	}
	f.started, f.offered.Revision.Name = f.now, f.revision
	f.agent.Status.LastGood = new(f.offered.RevisionSpec())
	f.agent.Spec.Rollout = &v1alpha1.Rollout{Restart: v1alpha1.RestartEvict}
	for _, step := range steps {
		f.agent.Spec.Rollout.Steps = append(f.agent.Spec.Rollout.Steps, intstr.Parse(step))
	}
	for i := range apps {
		a := &app{source: request.Source{Kind: request.KindDeployment, Name: fmt.Sprint("app-", i), UID: types.UID(fmt.Sprint(i))}, replicas: 2 + f.random.IntN(2)}
		a.place = Workload{Namespace: "shop", Source: a.source}.Place()
		f.apps, f.byName[a.source.Name] = append(f.apps, a), a
		for range a.replicas {
			f.create(a)
		}
	}
	slices.SortFunc(f.apps, func(a, b *app) int { return slices.Compare([]byte(a.place), []byte(b.place)) })
	f.now = f.now.Add(time.Hour)
	return f
}

func (f *fleet) wants(a *app) string {
	if spec := f.offered; spec.Previous != nil && ((!a.canary && !spec.Reach.Has(a.place)) || slices.Contains(a.halted, spec.Revision.Name)) {
		return spec.Previous.Revision.Name
	}
	return f.offered.Revision.Name
}

func (f *fleet) create(a *app) {
	f.serial++
	name := fmt.Sprint(a.source.Name, "-", f.serial)
	pod := &simPod{Pod: Pod{Name: name, UID: types.UID(name), Created: f.now, Asks: true}, ready: f.now.Add(time.Duration(f.random.IntN(30)) * time.Second)}
	if !a.missed {
		pod.Has, pod.Injected = f.wants(a), true
	}
	a.pods = append(a.pods, pod)
}

func (f *fleet) workload(a *app, whole bool) Workload {
	w := Workload{Namespace: "shop", Source: a.source, Canary: a.canary, Halted: a.halted, Exempt: a.exempt, Counted: whole}
	running := 0
	for i, sim := range a.pods {
		pod := sim.Pod
		pod.Wants, pod.Settled, pod.Terminating = f.wants(a), !f.now.Before(sim.ready), !sim.gone.IsZero()
		pod.Runs = pod.Settled && pod.Has != "" && pod.Has != a.crashesOn
		if pod.Has != pod.Wants {
			if pod.Need, pod.Goal = NeedsRevision, pod.Wants; pod.Has == "" {
				pod.Need = NeedsAgent
			}
		}
		if whole && pod.Settled && (!a.sick || i > 0) && (a.hangsOn == "" || pod.Has != a.hangsOn) {
			pod.ReadySince = sim.ready
		}
		if !pod.Terminating {
			running++
		}
		if whole || !pod.Terminating {
			w.Pods = append(w.Pods, pod)
		}
	}
	if whole && running != a.replicas {
		w.Obstacle = "a pod is missing"
	}
	return w
}

func (f *fleet) faulty() bool { return f.random.Float64() < f.faults }

func (f *fleet) Inspect(w Workload, _ bool) (Workload, error) {
	if f.faulty() {
		return w, errors.New("the API server did not answer")
	}
	return f.workload(f.byName[w.Name], true), nil
}

func (f *fleet) disrupted(a *app) bool {
	return len(a.pods) != a.replicas || slices.ContainsFunc(a.pods, func(pod *simPod) bool { return !pod.gone.IsZero() || f.now.Before(pod.ready) })
}

func (f *fleet) Evict(w Workload, pod Pod) error {
	t, a, stored := f.t, f.byName[w.Name], f.agent.Status.Rollout
	require.True(t, slices.ContainsFunc(stored.Workloads, func(record v1alpha1.WorkloadRestart) bool {
		return record.Eviction != nil && record.Eviction.UID == pod.UID
	}), "the eviction of %s was stored first", pod.Name)
	require.False(t, f.evicted[pod.UID], "%s is evicted twice", pod.Name)
	require.NotEqual(t, f.wants(a), pod.Has, "%s needs no restart", pod.Name)
	require.False(t, a.exempt != "" || a.sick || f.disrupted(a), "%s may not lose a pod", w.Key())
	require.Empty(t, f.agent.Annotations[v1alpha1.AnnotationRolloutPaused])
	if f.wants(a) == stored.Revision && stored.Phase != v1alpha1.RolloutComplete {
		require.True(t, a.canary || stored.Reach.Has(a.place), "the step of %s has not come", w.Key())
	}
	others := len(slices.DeleteFunc(slices.Clone(f.apps), func(other *app) bool { return !f.disrupted(other) }))
	require.Less(t, others, max(int(f.agent.Spec.Rollout.MaxConcurrent), DefaultConcurrency))
	if f.now.Before(a.budgetUntil) {
		return errors.New("the disruption budget is spent")
	}
	f.evicted[pod.UID] = true
	a.evictions++
	a.pods[slices.IndexFunc(a.pods, func(sim *simPod) bool { return sim.UID == pod.UID })].gone = f.now.Add(time.Duration(f.random.IntN(30)) * time.Second)
	if f.faulty() {
		return errors.New("the answer was lost")
	}
	return nil
}

// step lets time pass, and makes one pass in the operator's order.
func (f *fleet) step() {
	f.now = f.now.Add(tick)
	var workloads []Workload
	for _, a := range f.apps {
		a.pods = slices.DeleteFunc(a.pods, func(pod *simPod) bool { return !pod.gone.IsZero() && !f.now.Before(pod.gone) })
		staying := slices.DeleteFunc(slices.Clone(a.pods), func(pod *simPod) bool { return !pod.gone.IsZero() })
		if len(staying) < a.replicas && !f.now.Before(a.noNewPodUntil) {
			f.create(a)
		}
		if a.crashesOn != "" && slices.ContainsFunc(a.pods, func(pod *simPod) bool { return pod.Has == a.crashesOn }) {
			a.halted = []string{a.crashesOn}
		}
	}
	agent, newest := f.agent.DeepCopy(), v1alpha1.AgentCarrierSpec{Revision: v1alpha1.Revision{Name: f.revision}}
	Begin(agent, f.revision, f.now)
	f.offered = Offer(agent.Status.Rollout, newest)
	for _, a := range f.apps {
		workloads = append(workloads, f.workload(a, false))
	}
	(&Pass{Agent: agent, Newest: newest.RevisionSpec(), Cluster: f, Workloads: workloads, Checked: true, Now: f.now, Started: f.started}).Run()
	if s := agent.Status.Rollout; s.Phase == v1alpha1.RolloutProgressing || s.Phase == v1alpha1.RolloutPaused {
		require.NotEmpty(f.t, s.Message, "a rollout says what it waits for")
	}
	if f.faulty() {
		f.started = f.now
		return
	}
	text, err := json.Marshal(agent.Status)
	require.NoError(f.t, err)
	f.agent.Status = v1alpha1.JavaAgentStatus{}
	require.NoError(f.t, json.Unmarshal(text, &f.agent.Status))
}

func (f *fleet) status() v1alpha1.RolloutStatus {
	if s := f.agent.Status.Rollout; s != nil && s.Revision == f.revision {
		return *s
	}
	return v1alpha1.RolloutStatus{}
}

// until steps until done, for at most a day.
func (f *fleet) until(what string, done func() bool) {
	f.t.Helper()
	for end := f.now.Add(24 * time.Hour); !done(); f.step() {
		require.True(f.t, f.now.Before(end), "waited for %s, and the rollout is %s: %s", what, f.status().Progress, f.status().Message)
	}
}

func (f *fleet) untilPhase(phase v1alpha1.RolloutPhase) {
	f.t.Helper()
	f.until(string(phase), func() bool { return f.status().Phase == phase })
}

func (f *fleet) run(d time.Duration) {
	for end := f.now.Add(d); f.now.Before(end); {
		f.step()
	}
}

func (f *fleet) resume() {
	token := f.now.String()
	f.agent.Annotations[v1alpha1.AnnotationRolloutResumed] = token
	f.until("the resume", func() bool { return f.status().Resumed == token })
}

// on counts the apps whose pods all have a revision.
func (f *fleet) on(revision string) (n int) {
	for _, a := range f.apps {
		if a.runs(revision) {
			n++
		}
	}
	return n
}

func (a *app) runs(revision string) bool {
	return len(a.pods) == a.replicas && !slices.ContainsFunc(a.pods, func(pod *simPod) bool { return pod.Has != revision })
}
