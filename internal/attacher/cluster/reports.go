package cluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"remora.dev/remora/api/v1alpha1"
)

// Report returns a JVMReport, or nil.
func (c *Cluster) Report(namespace, name string) *v1alpha1.JVMReport {
	return c.reports.get(namespace, name)
}

// Reports lists those of a namespace.
func (c *Cluster) Reports(namespace string) []*v1alpha1.JVMReport { return c.reports.list(namespace) }

// UpdateReport writes under an optimistic lock, since the work for other agents, and the operator, write the same object. If there is no
// report, change gets an empty one. Nothing is written if it leaves that as it is.
func (c *Cluster) UpdateReport(ctx context.Context, namespace, name string, change func(*v1alpha1.JVMReport)) error {
	const resource = "jvmreports"
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 1}, raced, func() error {
		var stored, written v1alpha1.JVMReport
		write := c.Remora.Put().Name(name)
		if err := c.Remora.Get().Namespace(namespace).Resource(resource).Name(name).Timeout(requestLimit).Do(ctx).Into(&stored); apierrors.IsNotFound(err) {
			write = c.Remora.Post()
		} else if err != nil {
			return err
		}
		changed := stored.DeepCopy()
		if change(changed); equality.Semantic.DeepEqual(&stored, changed) {
			if stored.Name != "" {
				c.reports.wrote(&stored)
			}
			return nil
		}
		if err := write.Namespace(namespace).Resource(resource).Timeout(requestLimit).Body(changed).Do(ctx).Into(&written); err != nil {
			return err
		}
		c.reports.wrote(&written)
		return nil
	})
	if err != nil {
		return fmt.Errorf("write JVMReport %s: %w", name, err)
	}
	return nil
}
