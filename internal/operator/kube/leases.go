package kube

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/names"
)

// restartTime is how long the attacher may be away, as for an upgrade, before it is reported.
const restartTime = time.Minute

// Account names a ServiceAccount in a chart's values.
type Account struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Leases tells by their Leases whether the operator and the attacher are at work.
type Leases struct {
	Cache client.Reader
	// Namespace is the operator's own.
	Namespace string
	// Elected is false for an operator that takes no Lease, and so is at work whenever it runs.
	Elected bool
}

// BothHeld reports whether the operator and the attacher hold their Leases now.
func (l Leases) BothHeld(ctx context.Context) bool {
	return l.held(ctx, names.AttacherLease) && (!l.Elected || l.held(ctx, names.OperatorLease))
}

// AttacherRuns reports whether the attacher holds its Lease, or did so a moment ago.
func (l Leases) AttacherRuns(ctx context.Context) bool {
	return time.Now().Before(expiry(l.read(ctx, names.AttacherLease)).Add(restartTime))
}

func (l Leases) held(ctx context.Context, name string) bool {
	lease := l.read(ctx, name)
	return ptr.Deref(lease.HolderIdentity, "") != "" && time.Now().Before(expiry(lease))
}

// read returns an empty spec for a Lease that cannot be read.
func (l Leases) read(ctx context.Context, name string) coordinationv1.LeaseSpec {
	var lease coordinationv1.Lease
	if err := l.Cache.Get(ctx, client.ObjectKey{Namespace: l.Namespace, Name: name}, &lease); err != nil {
		return coordinationv1.LeaseSpec{}
	}
	return lease.Spec
}

func expiry(lease coordinationv1.LeaseSpec) time.Time {
	if lease.RenewTime == nil {
		return time.Time{}
	}
	return lease.RenewTime.Add(time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second)
}
