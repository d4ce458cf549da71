package helmctl

import (
	"context"
	"encoding/json"

	helmclient "github.com/operator-framework/helm-operator-plugins/pkg/client"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/telemetry/tracing"
)

const (
	// digestLabel marks a release as Remora's, and says from which chart, values and owner it was made.
	digestLabel = "remora.dev/digest"
	maxHistory  = 2
)

// run is one attempt to bring a release up to date.
type run struct {
	releases *releases
	owner    client.Object
	name     string
	values   []byte
	digest   string

	history  history
	rendered manifest
	// revision is the deployed one, once converge has succeeded.
	revision int
}

// converge applies what the chart renders now. The history only decides which action does that.
func (r *run) converge(ctx context.Context) error {
	if err := tracing.Step(ctx, "helm history", r.loadHistory); err != nil {
		return err
	}
	if err := tracing.Step(ctx, "helm render", r.render); err != nil {
		return err
	}
	switch last := r.history.last(); {
	case last == nil:
		return tracing.Step(ctx, "helm install", r.install)
	case last.Info.Status == release.StatusDeployed && last.Labels[digestLabel] == r.digest && last.Manifest == r.rendered.text:
		return tracing.Step(ctx, "helm repair", r.repair)
	}
	return tracing.Step(ctx, "helm upgrade", r.upgrade)
}

// input is a fresh copy of the chart and the values, since Helm changes both.
type input struct {
	helm   helmclient.ActionInterface
	chart  *chart.Chart
	values map[string]any
}

func (r *run) input(ctx context.Context) (in input, err error) {
	if err := json.Unmarshal(r.values, &in.values); err != nil {
		return in, err
	}
	if in.chart, err = r.releases.chart.load(); err != nil {
		return in, err
	}
	in.helm, err = r.releases.client(ctx, r.owner)
	return in, err
}

// storedInput is input for an action that stores a revision.
func (r *run) storedInput(ctx context.Context) (input, error) {
	in, err := r.input(ctx)
	if err == nil {
		config := in.helm.Config()
		config.Releases, err = r.store(ctx, config.Releases.Driver)
	}
	return in, err
}

func (r *run) installOptions(install *action.Install) error {
	install.Labels = map[string]string{digestLabel: r.digest}
	install.DisableOpenAPIValidation, install.SkipSchemaValidation, install.TakeOwnership = true, true, true
	return nil
}

func (r *run) render(ctx context.Context) error {
	in, err := r.input(ctx)
	if err != nil {
		return err
	}
	dry, err := in.helm.Install(r.name, r.owner.GetNamespace(), in.chart, in.values, r.installOptions, func(install *action.Install) error {
		install.DryRun, install.IsUpgrade = true, true
		return nil
	})
	if err != nil {
		return err
	}
	if r.rendered, err = parseManifest(dry.Manifest, r.key()); err != nil {
		return err
	}
	return r.checkOwnership(ctx)
}

func (r *run) install(ctx context.Context) error {
	in, err := r.storedInput(ctx)
	if err != nil {
		return err
	}
	return r.deployed(in.helm.Install(r.name, r.owner.GetNamespace(), in.chart, in.values, r.installOptions))
}

func (r *run) upgrade(ctx context.Context) error {
	in, err := r.storedInput(ctx)
	if err != nil {
		return err
	}
	return r.deployed(in.helm.Upgrade(r.name, r.owner.GetNamespace(), in.chart, in.values, func(upgrade *action.Upgrade) error {
		upgrade.Labels = map[string]string{digestLabel: r.digest}
		upgrade.DisableOpenAPIValidation, upgrade.SkipSchemaValidation, upgrade.TakeOwnership = true, true, true
		upgrade.ResetValues, upgrade.MaxHistory = true, maxHistory
		return nil
	}))
}

func (r *run) repair(ctx context.Context) error {
	helm, err := r.releases.client(ctx, r.owner)
	if err != nil {
		return err
	}
	return r.deployed(r.history.last(), helm.Reconcile(&release.Release{Manifest: r.rendered.text}))
}

func (r *run) deployed(revision *release.Release, err error) error {
	if err == nil {
		r.revision = revision.Version
	}
	return err
}
