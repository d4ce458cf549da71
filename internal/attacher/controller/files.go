package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/files"
	"remora.dev/remora/internal/attacher/schedule"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// addFiles gives a view the files of its revision, or else the cause why there are none.
func (c *Controller) addFiles(v *subject) {
	source, checked := v.Carrier, v.Carrier.Status.Checked
	if home, _ := source.JavaAgent(); checked.Shared {
		source = c.cluster.Carrier(home.Namespace, home.Name)
	}
	// The flag comes first, so that files which arrive just now are not missed.
	v.target.awaitsFiles.Store(true)
	if source == nil {
		v.NoFiles = reason.AgentFilesPending.With("the AgentCarrier beside JavaAgent %s does not exist yet", v.Name())
		return
	}
	v.files, v.NoFiles = c.files.Get(source, checked)
	key := schedule.Key{Namespace: source.Namespace, Agent: source.Name, Item: filesItem}
	if backingOff := c.queue.NumRequeues(key) > 0; v.NoFiles != nil && !backingOff {
		c.queue.AddAhead(key)
	}
}

// fetchFiles gets the files that a carrier's pods hold, before any JVM waits for them.
func (c *Controller) fetchFiles(ctx context.Context, key schedule.Key, leaveWorker func()) (err error) {
	source := c.cluster.Carrier(key.Namespace, key.Agent)
	if source == nil {
		return nil
	}
	running := slices.DeleteFunc(c.cluster.FilesPods(ctx, key.Namespace, key.Agent), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || deliver.RunningID(pod, files.Container) == ""
	})
	if len(running) == 0 {
		return nil
	}
	release := c.slots.Take(schedule.Claim{Key: key, Pool: filesItem, Limit: 1})
	if release == nil {
		return nil
	}
	defer release()
	leaveWorker()
	for _, checked := range source.AllChecked() {
		for _, pod := range running {
			if pod.Labels[v1alpha1.ContentLabelPrefix+plan.Content(checked)] == "" {
				continue
			}
			fetched, failure := c.files.Fetch(ctx, source, checked, c.helperIn(pod))
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("get the agent's files from pod %s: %w", pod.Name, failure))
			}
			if fetched {
				c.wakeFor(key.Agent)
			}
		}
	}
	return err
}

func (c *Controller) helperIn(pod *corev1.Pod) files.Pod {
	return func(ctx context.Context, args []string, read func(io.Reader) error) error {
		return c.runner.Read(ctx, pod, files.Container, append([]string{settings.ImageHelperPath}, args...), read)
	}
}

func (c *Controller) wakeFor(agent string) {
	for _, t := range c.targets.of(agent) {
		if t.awaitsFiles.Swap(false) {
			c.enqueueAll(t)
		}
	}
}
