package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	crwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/operator/servingcert"
	"remora.dev/remora/internal/operator/webhook"
)

// webhookServer serves a mounted certificate if there is one. Otherwise it returns the keeper of its own.
func (o *operator) webhookServer(ctx context.Context) (crwebhook.Server, *servingcert.Keeper, error) {
	options := crwebhook.Options{Host: o.WebhookHost, Port: int(o.WebhookPort), CertDir: o.WebhookCertDir}
	if servingcert.Mounted(o.WebhookCertDir) {
		return crwebhook.NewServer(options), nil, nil
	}
	uncached, err := client.New(o.config, client.Options{})
	if err != nil {
		return nil, nil, err
	}
	keeper := &servingcert.Keeper{Client: uncached, Namespace: o.Namespace, Service: o.WebhookService, Configuration: o.WebhookConfiguration, Log: o.log}
	if err := keeper.Ensure(ctx, time.Now()); err != nil {
		return nil, nil, fmt.Errorf("make the webhook's certificate: %w", err)
	}
	options.TLSOpts = []func(*tls.Config){keeper.Configure}
	return crwebhook.NewServer(options), keeper, nil
}

func (o *operator) setUpWebhooks(ctx context.Context) error {
	// Controllers start their informers only on the leader, and every replica admits pods.
	needed := []client.Object{&v1alpha1.AgentCarrier{}, &v1alpha1.JavaAgent{}, &v1alpha1.JVMReport{}, &corev1.LimitRange{}, &coordinationv1.Lease{}}
	for _, kind := range request.SourceKinds() {
		if kind != request.KindPod && !request.Optional(kind) {
			needed = append(needed, kube.Metadata(kind))
		}
	}
	for _, object := range needed {
		if _, err := o.mgr.GetCache().GetInformer(ctx, object); err != nil {
			return fmt.Errorf("watch %T (are Remora's CRDs installed?): %w", object, err)
		}
	}
	self := &authenticationv1.SelfSubjectReview{}
	if err := o.mgr.GetClient().Create(ctx, self); err != nil {
		return fmt.Errorf("ask for the operator's own user name: %w", err)
	}

	server := o.mgr.GetWebhookServer()
	server.Register(webhook.PodsPath, &webhook.Pods{
		Cache: o.mgr.GetCache(), Live: o.mgr.GetAPIReader(), Watched: o.watched(), Namespace: o.Namespace,
		Options: o.patchOptions, Operator: self.Status.UserInfo.Username, Preflight: webhook.NewPreflight(o.dryRun), Log: o.log.WithName("pods"),
	})
	server.Register(webhook.ValidatePath, &crwebhook.Admission{
		Handler: &webhook.Validator{Client: o.mgr.GetClient(), Operator: self.Status.UserInfo.Username, Namespace: o.Namespace, Publishers: o.publishers()},
	})
	return o.mgr.AddHealthzCheck("process", healthz.Ping)
}

// whenSynced makes the operator ready, and calls then, once its caches can answer the webhook.
// The manager starts its webhook server before its caches, and its other parts after them.
func (o *operator) whenSynced(then func()) error {
	var synced atomic.Bool
	return errors.Join(
		o.mgr.Add(everyReplica(func() { synced.Store(true); then() })),
		o.mgr.AddReadyzCheck("caches", func(*http.Request) error {
			if !synced.Load() {
				return errors.New("the caches are still filling")
			}
			return nil
		}))
}

// everyReplica is a one-off task that does not wait for leadership.
type everyReplica func()

func (f everyReplica) Start(context.Context) error { f(); return nil }

func (everyReplica) NeedLeaderElection() bool { return false }
