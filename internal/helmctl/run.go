package helmctl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	helmclient "github.com/operator-framework/helm-operator-plugins/pkg/client"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/tracing"
)

const (
	// digestLabel marks a release as Remora's, and says from which chart, values and owner it was made.
	digestLabel = "remora.dev/digest"
	maxHistory  = 2
)

// state is how the stored release differs from the wanted one.
type state int

const (
	absent state = iota
	foreign
	// interrupted is a release that an operator left in mid-action. Only the leader acts, so no one will finish it.
	interrupted
	outdated
	current
)

func stateOf(last *release.Release, digest string) state {
	switch {
	case last == nil:
		return absent
	case last.Labels[digestLabel] == "":
		return foreign
	case last.Info.Status != release.StatusDeployed && last.Info.Status != release.StatusFailed:
		return interrupted
	case last.Info.Status == release.StatusFailed || last.Labels[digestLabel] != digest:
		return outdated
	}
	return current
}

// run is one attempt to bring a release up to date.
type run struct {
	releases *releases
	owner    client.Object
	name     string
	values   []byte
	digest   string
	// last is the newest stored revision.
	last *release.Release
}

type step func(helm helmclient.ActionInterface) error

func (r *run) converge(ctx context.Context) (revision int, err error) {
	do := func(name string, s step) {
		if err != nil {
			return
		}
		err = tracing.Step(ctx, "helm "+name, func(ctx context.Context) error {
			helm, err := r.releases.client(ctx, r.owner)
			if err != nil {
				return err
			}
			return s(helm)
		})
	}
	do("history", r.history)
	switch stateOf(r.last, r.digest) {
	case absent:
		do("install", r.install)
	case foreign:
		return 0, reason.Clash.With("Helm release %s in namespace %s is not Remora's", r.name, r.owner.GetNamespace())
	case interrupted:
		do("unlock", r.unlock)
		do("upgrade", r.upgrade)
	case outdated:
		do("upgrade", r.upgrade)
	case current:
		do("repair", r.repair)
	}
	if err != nil {
		return 0, err
	}
	return r.last.Version, nil
}

func (r *run) history(helm helmclient.ActionInterface) error {
	last, err := helm.Config().Releases.History(r.name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return err
	}
	for _, stored := range last {
		if r.last == nil || stored.Version > r.last.Version {
			r.last = stored
		}
	}
	return nil
}

func (r *run) unlock(helm helmclient.ActionInterface) error {
	r.last.SetStatus(release.StatusFailed, fmt.Sprintf("Interrupted while %s", r.last.Info.Status))
	return helm.Config().Releases.Update(r.last)
}

func (r *run) input() (*chart.Chart, map[string]any, error) {
	var values map[string]any
	if err := json.Unmarshal(r.values, &values); err != nil {
		return nil, nil, err
	}
	loaded, err := r.releases.chart.Load()
	return loaded, values, err
}

func (r *run) install(helm helmclient.ActionInterface) error {
	loaded, values, err := r.input()
	if err != nil {
		return err
	}
	guard := r.ownership(helm)
	r.last, err = helm.Install(r.name, r.owner.GetNamespace(), loaded, values,
		helmclient.AppendInstallPostRenderer(guard),
		func(install *action.Install) error {
			install.Labels = map[string]string{digestLabel: r.digest}
			install.DisableOpenAPIValidation, install.SkipSchemaValidation, install.TakeOwnership = true, true, true
			return nil
		})
	return guard.explain(err)
}

func (r *run) upgrade(helm helmclient.ActionInterface) error {
	loaded, values, err := r.input()
	if err != nil {
		return err
	}
	// An upgrade also deletes what the last revision had and the new one lacks.
	guard := r.ownership(helm)
	if err := guard.check(r.last.Manifest); err != nil {
		return err
	}
	r.last, err = helm.Upgrade(r.name, r.owner.GetNamespace(), loaded, values,
		helmclient.AppendUpgradePostRenderer(guard),
		func(upgrade *action.Upgrade) error {
			upgrade.Labels = map[string]string{digestLabel: r.digest}
			upgrade.DisableOpenAPIValidation, upgrade.SkipSchemaValidation, upgrade.TakeOwnership = true, true, true
			upgrade.ResetValues, upgrade.MaxHistory = true, maxHistory
			return nil
		})
	return guard.explain(err)
}

func (r *run) repair(helm helmclient.ActionInterface) error {
	if err := r.ownership(helm).check(r.last.Manifest); err != nil {
		return err
	}
	return helm.Reconcile(r.last)
}
