// Package pki gives agents and their server certificates for two-way TLS, and rotates them.
//
// cert-manager issues everything, beside the JavaAgent. Authority decides which CAs are trusted and which signs,
// and writes that into the trust Secret. Distribute copies a namespace's leaf and the server's CAs out from there.
package pki

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
)

// AddToScheme adds the kinds of cert-manager that Authority's clients must know.
var AddToScheme = cmv1.AddToScheme

const (
	// poll paces the look at what is not watched: users' Secrets, their Issuer, and whether cert-manager has come.
	poll = 30 * time.Second
	// pendingPoll paces the look at Certificates that are being issued.
	pendingPoll = 5 * time.Second
	// maxMargin is the earliest warning of an expiry.
	maxMargin = 14 * 24 * time.Hour
	// eagerTargets is how many namespaces get a leaf before anything suggests that TLS will be used.
	eagerTargets = 50
)

// Authority keeps the certificates of JavaAgents. It must not be copied.
type Authority struct {
	// Client reads labelled Secrets and pods' metadata from a cache. Reader asks the API server.
	Client client.Client
	Reader client.Reader

	// applied maps a JavaAgent's key to its last applied. It only saves requests.
	applied sync.Map
}

// run is one reconcile of one JavaAgent.
type run struct {
	*Authority
	options
	agent   *v1alpha1.JavaAgent
	layout  layout
	targets map[string]bool
	now     time.Time
	// unreadable maps the namespaces whose pods or Secrets are unknown to the cause.
	unreadable map[string]*reason.Problem

	// trust is nil until there is a CA. issued is by name, and copies is by namespace.
	trust          *corev1.Secret
	issued, copies map[string]*corev1.Secret
	// inherited holds the Secrets of an earlier JavaAgent of this name. untrusted names the issued leaves that no trusted CA signed.
	inherited []*corev1.Secret
	untrusted map[string]bool
	// problem is the first of those that do not stop the run.
	problem error
	outcome Outcome
}

// Outcome is what a reconcile has found beside the status.
type Outcome struct {
	RequeueAfter time.Duration
	// Restart maps each pod that a restart would give newer certificates now, as NAMESPACE/NAME, to a description of those.
	Restart map[string]string
	// Unused says that nothing depends on the certificates, so that their absence is no failure.
	Unused bool
}

// Reconcile sets agent.Status.TLS. Its error says why TLS is not ready, and the Outcome holds in either case.
// Call it again when a Secret with the agent's labels or a pod's status annotation changes.
// unreadable, which may be nil, maps the namespaces that the cache does not know to the cause.
func (a *Authority) Reconcile(ctx context.Context, agent *v1alpha1.JavaAgent, namespaces []string, unreadable map[string]*reason.Problem) (Outcome, error) {
	r := &run{Authority: a, options: optionsOf(agent), agent: agent, layout: layoutOf(agent.Name), targets: map[string]bool{}, now: time.Now()}
	r.unreadable = map[string]*reason.Problem{}
	maps.Copy(r.unreadable, unreadable)
	for _, namespace := range namespaces {
		r.targets[namespace] = true
	}
	r.note(r.stageCredentials(ctx))
	due, err := r.reconcile(ctx, namespaces)
	r.note(err)

	requeueAfter := recheck
	if server := agent.Spec.Server; r.problem != nil || r.issuer != nil || server.CASecretRef.Name != "" || server.CredentialsSecretRef.Name != "" {
		requeueAfter = poll
	}
	if reason.CertificatePending.Is(r.problem) {
		requeueAfter = pendingPoll
	}
	if !due.IsZero() {
		requeueAfter = min(requeueAfter, max(time.Until(due), time.Millisecond))
	}
	r.outcome.RequeueAfter = requeueAfter
	return r.outcome, r.problem
}

// Forget drops what is remembered of a JavaAgent that is gone.
func (a *Authority) Forget(agent client.ObjectKey) { a.applied.Delete(agent) }

func (r *run) note(problem error) { r.problem = cmp.Or(r.problem, problem) }

func (r *run) reconcile(ctx context.Context, namespaces []string) (due time.Time, err error) {
	if err := r.readSecrets(ctx); err != nil {
		return due, err
	}
	c, err := r.inventory(ctx)
	if err != nil {
		return due, err
	}
	r.outcome.Unused = r.problem == nil && !r.wanted() && len(c.asking) == 0 && !slices.ContainsFunc(c.consumers, func(c consumer) bool { return c.pod })
	f, l := r.facts(c), readRotationState(dataOf(r.trust))
	if len(l.Anchors) == 0 {
		l = r.recoverRotationState()
	}
	l, p := advance(l, f)
	// The rotation state is written first, so that no object is ever ahead of it.
	before := r.trust
	if err := r.writeTrust(ctx, l); err != nil {
		return due, err
	}
	if r.trust != before {
		// The server's pods are behind the files that were just written.
		if c, err = r.inventory(ctx); err != nil {
			return due, err
		}
	}
	ca, err := r.readIssuerCA(ctx)
	// A server with Remora's trust files keeps the old CA for as long as agents need it.
	if p.cutOff = ca.newKey; f.marked() {
		p.cutOff = time.Time{}
	}
	r.report(l, p, c)
	if err != nil {
		return p.due, err
	}
	signer, served := l.signer(f.issued), r.served(namespaces, c)
	r.findUntrusted(l, signer)
	err = cmp.Or(r.apply(ctx, want(r.agent, l, signer, served, ca.stamp)), r.verify(served))
	if r.trust == nil && reason.CertificatePending.Is(err) {
		err = reason.CertificatePending.With("the server's Secret %s/%s is not written yet, because %s", r.agent.Namespace, r.layout.trust(), reason.Of(err).Detail)
	}
	return p.due, err
}

// wanted reports whether the spec speaks of certificates.
func (r *run) wanted() bool {
	spec := &r.agent.Spec
	return spec.TLS != nil || spec.Server.CASecretRef.Name != "" || slices.ContainsFunc(spec.Rules, func(rule v1alpha1.Rule) bool { return rule.TLS })
}

// findUntrusted finds the leaves of a CA that cert-manager made anew under its old name, once another can sign.
func (r *run) findUntrusted(l rotationState, signer int) {
	r.untrusted = map[string]bool{}
	for name, secret := range r.issued {
		if leaf := dataOf(secret).leaf(); signer != 0 && r.layout.isLeaf(name) && leaf != nil && !l.trusts(podstatus.IssuerKey(leaf)) {
			r.untrusted[name] = secret.Annotations[cmv1.IssuerNameAnnotationKey] == r.layout.ca(signer)
		}
	}
}

func (r *run) facts(c inventory) facts {
	f := facts{
		options: r.options, now: r.now, consumers: c.consumers, unreadable: slices.Collect(maps.Keys(r.unreadable)),
		firstGeneration: firstGeneration(r.agent), otherServerCA: r.agent.Spec.Server.CASecretRef.Name != "",
	}
	if r.issuer == nil {
		f.issued = r.ownCAs()
		return f
	}
	var err error
	f.issued, err = r.issuerCAs()
	r.note(err)
	return f
}

// served picks the namespaces that get a leaf. One that is there beforehand lets the first pod start with it,
// but hundreds are a waste while nothing speaks of TLS.
func (r *run) served(namespaces []string, c inventory) []string {
	eager := len(namespaces) <= eagerTargets || r.wanted() || strings.HasPrefix(r.agent.Spec.Server.URL, "https://")
	return slices.DeleteFunc(slices.Sorted(slices.Values(namespaces)), func(namespace string) bool {
		return !eager && !c.asking[namespace] && r.issued[r.layout.leaf(namespace)] == nil && r.copies[namespace] == nil
	})
}

// stageCredentials copies the user's Secret into a watched one, whose changes wake the carriers.
func (r *run) stageCredentials(ctx context.Context) error {
	credentials, err := readCredentials(ctx, r.Reader, r.agent)
	if err != nil && !reason.SecretUnusable.Is(err) {
		return err
	}
	return cmp.Or(err, publish(ctx, r.Client, r.Reader, r.agent, agentMeta(r.layout.credentials(), r.agent), func(files) files { return credentials }))
}

func (r *run) writeTrust(ctx context.Context, l rotationState) (err error) {
	cas, old := l.certificates(), dataOf(r.trust)
	if len(cas) == 0 {
		return nil
	}
	data, serverCAs := trustFiles(cas), cas
	if r.agent.Spec.Server.CASecretRef.Name == "" {
		// A server that starts now would read the files once, and never get its key pair.
		if data.copyPair(l.pick(dataOf(r.issued[r.layout.server()]), old, r.now)); data.leaf() == nil && r.trust == nil {
			return nil
		}
	} else if serverCAs, err = readServerCAs(ctx, r.Reader, r.agent); err != nil {
		r.note(err)
		serverCAs = podstatus.ParseCertificates(old[serverCAFile])
	}
	if len(serverCAs) > 0 {
		data[serverCAFile] = encode(serverCAs...)
	}
	if n := max(len(cas), len(serverCAs)); n > preset.CASlots && preset.TrustDir(r.agent.Spec.Preset) != "" {
		r.note(reason.TooManyCAs.With("preset %s reads %d CAs, and there are %d", r.agent.Spec.Preset, preset.CASlots, n))
	}
	if data[rotationFile], err = json.Marshal(l); err != nil {
		return err
	}
	r.trust, err = write(ctx, r.Client, r.trust, agentMeta(r.layout.trust(), r.agent), data, time.Now())
	return err
}

func (r *run) report(l rotationState, p progress, c inventory) {
	// Without a CA the status stays, since it is all that remembers the last generation.
	if len(l.Anchors) == 0 {
		return
	}
	summary := summarise(l, p, c.consumers, r.now)
	r.agent.Status.TLS, r.outcome.Restart = summary.status, summary.restart
	r.note(summary.problem)
	summary.times.Margin = r.margin()
	metrics.Certificates(client.ObjectKeyFromObject(r.agent), summary.times)
}

// margin is half of the least time that a certificate has left when it is replaced. cert-manager renews a leaf
// that is shorter than asked for, and Remora a CA, with a third of its lifetime left.
func (r *run) margin() time.Duration {
	margin := min(maxMargin, r.renewBefore/2)
	for _, secret := range r.issued {
		if issued := dataOf(secret).leaf(); issued != nil {
			margin = min(margin, issued.NotAfter.Sub(issued.NotBefore)/6)
		}
	}
	return margin
}
