package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/attacher/canary"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// podAttach is one `remora attach` on a cluster.
type podAttach struct {
	*cluster

	runner    *deliver.Runner
	container string
	request   wire.Request
	jar       io.ReaderAt
	progress  *progress
	// out gets the pods that have the agent, and errOut the others.
	out, errOut io.Writer
	// notes is nil in a dry run.
	notes *attachNotes

	loaded atomic.Int32
	// harmed stops the attaches that have not begun.
	harmed atomic.Bool
}

func (o *attachOptions) attachPods(command *cobra.Command, target target, request wire.Request, jar io.ReaderAt) error {
	ctx := command.Context()
	cluster, err := connect(o.kube)
	if err != nil {
		return err
	}
	pods, err := cluster.podsOf(ctx, target)
	if err != nil {
		return err
	}
	runner := deliver.NewRunner(cluster.config, cluster.client.CoreV1().RESTClient(), o.image)
	a := &podAttach{
		cluster: cluster, runner: runner, container: o.container, request: request, jar: jar,
		progress: startProgress(command.ErrOrStderr()), out: command.OutOrStdout(), errOut: command.ErrOrStderr(),
	}
	if !o.dryRun {
		a.notes = newAttachNotes(ctx, cluster, filepath.Base(o.jar))
	}
	a.all(ctx, pods)
	a.progress.end()

	switch missed := len(pods) - int(a.loaded.Load()); {
	case missed == 0:
		return nil
	case a.harmed.Load() && len(pods) > 1:
		return fmt.Errorf("stopped after the agent failed in a JVM: %d of %d pods do not have it", missed, len(pods))
	case o.dryRun:
		return fmt.Errorf("%d of %d pods would not get the agent", missed, len(pods))
	default:
		return fmt.Errorf("%d of %d pods did not get the agent", missed, len(pods))
	}
}

// all attaches the pods in order, each when the canary allows it.
func (a *podAttach) all(ctx context.Context, pods []corev1.Pod) {
	const workload = "target"
	woken := make(chan struct{}, len(pods))
	canaries := canary.NewTracker(func(string) { woken <- struct{}{} })
	// A dry run can do no harm, so it needs no canary.
	canaries.Update("", canary.State{Workload: workload, Survived: a.request.DryRun})
	var running errgroup.Group
	running.SetLimit(canary.DefaultConcurrency)
	for i := range pods {
		enter := func() canary.Turn { return canaries.Enter(pods[i].Name, canary.State{Workload: workload}, time.Now()) }
		turn := enter()
		for ; turn == canary.Wait; turn = enter() {
			<-woken
		}
		running.Go(func() error {
			loaded := a.one(ctx, &pods[i], turn == canary.First && i+1 < len(pods))
			canaries.Update(pods[i].Name, canary.State{Workload: workload, Survived: loaded})
			return nil
		})
	}
	_ = running.Wait()
}

func (a *podAttach) one(ctx context.Context, pod *corev1.Pod, soak bool) (loaded bool) {
	if a.harmed.Load() || ctx.Err() != nil {
		return false
	}
	var result deliver.Result
	container, err := attachContainer(pod, a.container)
	if err == nil {
		result, err = a.attach(ctx, pod, container, soak)
	}
	problem, text := cmp.Or(reason.Of(err), result.Problem), ""
	if err == nil {
		text, err = describeAttach(result, pod, container)
	} else {
		err = explain(problem, pod, container)
	}
	if result.Outcome == wire.Failed || result.Check == wire.CheckFailed || reason.JVMDied.Is(err) {
		a.harmed.Store(true)
	}
	if err != nil {
		a.progress.print(a.errOut, "pod/%s: %s\n", pod.Name, printers.EscapeTerminal(err.Error()))
	} else {
		a.progress.print(a.out, "pod/%s: %s\n", pod.Name, printers.EscapeTerminal(text))
		a.loaded.Add(1)
	}
	ran := result.Outcome == wire.Loaded || (result.Outcome == wire.Failed && !result.Earlier) || reason.JVMDied.Is(problem)
	if ran && a.notes != nil {
		if err := a.notes.leave(context.WithoutCancel(ctx), pod, container, result, problem); err != nil {
			a.progress.print(a.errOut, "Warning: pod/%s: %v\n", pod.Name, err)
		}
	}
	return err == nil
}

func (a *podAttach) attach(ctx context.Context, pod *corev1.Pod, container string, soak bool) (deliver.Result, error) {
	loadBegan := false
	session := deliver.Session{Pod: pod, Container: container, Request: a.request, OnPhase: func(phase wire.Phase) {
		loadBegan = loadBegan || phase == wire.PhaseLoad
		a.progress.describe(pod.Name + ": " + string(phase))
	}}
	session.Request.PodInfo = deliver.PodInfo(pod)
	if a.jar != nil {
		session.JAR = countedJAR{a.jar, a.progress}
	}
	a.progress.describe(pod.Name + ": connect")
	result, err := a.runner.Run(ctx, session)
	switch {
	case err != nil && loadBegan:
		// Whatever became of the JVM, the other pods must not risk the same.
		a.harmed.Store(true)
		return result, cmp.Or(a.awaitEnd(ctx, pod, container, 3*canary.Soak), err)
	case err == nil && soak && result.Outcome == wire.Loaded && result.Check != wire.CheckFailed:
		a.progress.describe(pod.Name + ": watch")
		err = a.soak(ctx, session, result)
	}
	return result, err
}

// soak watches the container for a while, and then asks the JVM itself, which need not be its main process.
func (a *podAttach) soak(ctx context.Context, session deliver.Session, loaded deliver.Result) error {
	if err := a.awaitEnd(ctx, session.Pod, session.Container, canary.Soak); err != nil {
		return err
	}
	session.Request.Mode, session.Request.Agent.SHA256, session.OnPhase = wire.Inspect, loaded.SHA256, nil
	result, err := a.runner.Run(ctx, session)
	if err == nil && result.HasAgent() {
		return nil
	}
	a.harmed.Store(true)
	if result.Outcome == wire.Failed {
		return result.Problem
	}
	if err != nil {
		return cmp.Or(a.awaitEnd(ctx, session.Pod, session.Container, 3*canary.Soak), err)
	}
	return reason.JVMDied.With("the JVM in container %s ended within seconds of getting the agent", session.Container)
}

// awaitEnd returns an error if a container's present run ends within limit.
func (a *podAttach) awaitEnd(ctx context.Context, pod *corev1.Pod, container string, limit time.Duration) error {
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, limit, false, func(ctx context.Context) (bool, error) {
		fresh, err := a.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		return err == nil && deliver.RunningID(fresh, container) != deliver.RunningID(pod, container), nil
	})
	if err != nil {
		return nil //nolint:nilerr // Running out of time means that the container lives.
	}
	return reason.JVMDied.With("container %s ended as it got the agent", container)
}

// attachContainer picks the container that was named, or the one that the operator would.
func attachContainer(pod *corev1.Pod, asked string) (string, error) {
	name, names := cmp.Or(asked, plan.DefaultContainer(pod)), attachableContainers(pod)
	switch {
	case name == "":
		return "", reason.NoContainerChosen.With("the pod has no container but known sidecars (%s)", strings.Join(names, ", "))
	case !slices.Contains(names, name):
		return "", reason.NoContainerChosen.With("the pod has no container %q, only %s", name, strings.Join(names, ", "))
	}
	return name, nil
}

// attachableContainers includes the init containers that run, such as native sidecars.
func attachableContainers(pod *corev1.Pod) []string {
	var names []string
	for _, container := range pod.Spec.Containers {
		names = append(names, container.Name)
	}
	for _, container := range pod.Spec.InitContainers {
		if deliver.RunningID(pod, container.Name) != "" {
			names = append(names, container.Name)
		}
	}
	return names
}
