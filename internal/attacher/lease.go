package attacher

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"remora.dev/remora/internal/names"
)

// whileLeading runs work once the attacher holds its Lease. The work's context ends when ctx does, or when the Lease is lost,
// which is an error. The Lease is given up only after work has returned.
func whileLeading(ctx context.Context, config *rest.Config, namespace string, work func(context.Context)) error {
	leases, clientErr := coordinationv1.NewForConfig(config)
	pod, nameErr := os.Hostname()
	if err := errors.Join(clientErr, nameErr); err != nil {
		return err
	}
	leading := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: names.AttacherLease},
			Client:     leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: pod + "_" + rand.Text()},
		},
		// Long enough to ride out an API server's restart.
		LeaseDuration:   40 * time.Second,
		RenewDeadline:   30 * time.Second,
		RetryPeriod:     2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { leading <- held },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}

	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(election)
	}()
	defer func() {
		resign()
		<-resigned
	}()

	select {
	case <-ctx.Done():
		return nil
	case held := <-leading:
		working, stop := context.WithCancel(ctx)
		defer stop()
		context.AfterFunc(held, stop)
		work(working)
	}
	if ctx.Err() == nil {
		return errors.New("the Lease " + names.AttacherLease + " was lost")
	}
	return nil
}
