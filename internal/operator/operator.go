// Package operator assembles the controllers and the webhooks into one process.
package operator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"remora.dev/remora"
	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/controller/carrier"
	"remora.dev/remora/internal/operator/controller/crashes"
	"remora.dev/remora/internal/operator/controller/eviction"
	"remora.dev/remora/internal/operator/controller/javaagent"
	"remora.dev/remora/internal/operator/controller/newpods"
	"remora.dev/remora/internal/operator/controller/requests"
	"remora.dev/remora/internal/operator/controller/tracinginstance"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/pki"
	"remora.dev/remora/internal/operator/webhook"
	"remora.dev/remora/internal/telemetry/events"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/internal/version"
)

// operator is what the parts of the process share.
type operator struct {
	Options

	log     logr.Logger
	tracing *tracing.Provider
	images  images.Set
	watches []helmctl.Watch
	config  *rest.Config
	mgr     manager.Manager
	events  *events.Recorder
	newPods kube.NewPods
	access  kube.Access
	dryRun  webhook.DryRun
}

// Run runs the operator until ctx ends.
func Run(ctx context.Context, options Options, logs io.Writer) (err error) {
	o := &operator{Options: options, images: images.FromEnv()}
	if err := o.Validate(); err != nil {
		return err
	}
	if o.watches, err = helmctl.ReadWatches(remora.Assets); err != nil {
		return err
	}
	if o.log, err = setUpLog(logs, o.LogLevel); err != nil {
		return err
	}
	o.tracing, err = tracing.Setup(tracing.Options{Service: tracing.ServiceOperator, Disabled: !o.TracingEnabled, Endpoint: o.Collector, Log: o.log})
	if err != nil {
		return err
	}
	defer o.tracing.Shutdown(ctx)

	startup, span := tracing.Start(logr.NewContext(ctx, o.log), "startup")
	for _, step := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"connect", o.connect},
		{"create manager", o.createManager},
		{"set up webhooks", o.setUpWebhooks},
		{"set up controllers", o.setUpControllers},
	} {
		if err := tracing.Step(startup, step.name, step.run); err != nil {
			tracing.End(span, err)
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	if err := o.whenSynced(func() {
		logr.FromContextOrDiscard(startup).Info("Started", "version", version.Version, "namespace", o.Namespace, "watched", o.watched())
		span.End()
	}); err != nil {
		return err
	}
	return o.mgr.Start(ctx)
}

func (o *operator) connect(context.Context) (err error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	if o.config, err = loader.ClientConfig(); err != nil {
		return err
	}
	// The API server's priority and fairness does the limiting.
	o.config.QPS = -1
	o.config.UserAgent = "remora/" + version.Version
	// Each image check draws the same warning, for its empty pull Secret.
	o.config.WarningHandlerWithContext = ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})
	o.config.Wrap(tracing.Transport)
	namespace, _, err := loader.Namespace()
	o.Namespace = cmp.Or(o.Namespace, namespace)
	return err
}

func (o *operator) createManager(ctx context.Context) error {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1alpha1.AddToScheme, pki.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	server, keeper, err := o.webhookServer(ctx)
	if err != nil {
		return err
	}
	o.mgr, err = manager.New(o.config, manager.Options{
		Scheme:                 scheme,
		Logger:                 o.log,
		NewCache:               kube.NewCache(o.watched(), o.Namespace, helmctl.Dependents(), &o.newPods, &o.access),
		WebhookServer:          server,
		Metrics:                metricsserver.Options{BindAddress: o.MetricsAddress},
		HealthProbeBindAddress: o.HealthAddress,

		LeaderElection:                o.LeaderElect,
		LeaderElectionID:              names.OperatorLease,
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
		// Long enough to ride out an API server's restart: losing the lease ends a process that also serves the webhook.
		LeaseDuration: ptr.To(40 * time.Second),
		RenewDeadline: ptr.To(30 * time.Second),
	})
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(o.config, o.mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	o.dryRun.Core = core.RESTClient()
	o.events = events.NewRecorder(core.RESTClient(), events.Operator)
	if keeper != nil {
		if err := o.mgr.Add(keeper); err != nil {
			return err
		}
	}
	return metrics.Register(crmetrics.Registry)
}

func (o *operator) setUpControllers(ctx context.Context) error {
	attacher := kube.Account{Namespace: o.Namespace, Name: o.AttacherAccount}
	instances, err := tracinginstance.Setup(ctx, o.mgr, tracinginstance.Options{
		Provider: o.tracing, Namespace: o.Namespace, Provision: o.ProvisionOwnInstance, ExposeQuery: o.ExposeJaegerQuery, Images: o.images,
		Attacher: attacher, Core: o.dryRun.Core,
	})
	if err != nil {
		return err
	}
	carriers, err := carrier.Setup(ctx, o.mgr, carrier.Options{
		Watched: o.watched(), Publishers: o.publishers(), Namespace: o.Namespace,
		Images: o.images, LiveAttach: o.LiveAttach, Delivery: o.Delivery, Attacher: attacher, Leases: o.leases(), Core: o.dryRun.Core,
	})
	if err != nil {
		return err
	}
	return cmp.Or(
		helmctl.Setup(o.mgr, o.watches, o.events, instances, carriers),
		javaagent.Setup(o.mgr, javaagent.Options{
			Watched: o.watched(), Publishers: o.publishers(), Namespace: o.Namespace, Images: o.images, Access: &o.access, Events: o.events,
		}),
		requests.Setup(o.mgr, requests.Options{Watched: o.watched(), LiveAttach: o.LiveAttach, Events: o.events}),
		eviction.Setup(o.mgr, o.events),
		crashes.Setup(o.mgr, o.events),
		newpods.Setup(o.mgr, newpods.Options{Pods: &o.newPods, Watched: o.watched(), Patch: o.patchOptions, DryRun: o.dryRun, Events: o.events}),
	)
}

func (o *operator) leases() kube.Leases {
	return kube.Leases{Cache: o.mgr.GetCache(), Namespace: o.Namespace, Elected: o.LeaderElect}
}

func (o *operator) patchOptions(ctx context.Context) patch.Options {
	return patch.Options{Image: o.images.Remora(), PullSecrets: o.images.PullSecrets(), Running: o.leases().BothHeld(ctx)}
}
