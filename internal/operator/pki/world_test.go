package pki

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

// world is one JavaAgent with a target, perhaps others, and an operator that the test runs a step at a time.
type world struct {
	*testing.T
	admin      client.Client
	operator   *Authority
	agent      *v1alpha1.JavaAgent
	carrier    *v1alpha1.AgentCarrier
	others     []*v1alpha1.AgentCarrier
	namespaces []string
	unreadable map[string]*reason.Problem
	layout     layout
	// writes counts the operator's. With fragile set, it dies after each one, and another takes its place.
	writes, lastWrite atomic.Int64
	fragile           bool
	// invariant, if set, must hold between any two writes.
	invariant func() error
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

var errKilled = errors.New("the operator was killed")

func newWorld(t *testing.T, config *rest.Config, name string, change func(*v1alpha1.JavaAgentSpec)) *world {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), AddToScheme(scheme)))
	admin, err := client.New(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	w := &world{T: t, admin: admin, namespaces: []string{name + "-shop"}, layout: layoutOf("probe")}

	counted := rest.CopyConfig(config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				if w.fragile && w.writes.Load() > w.lastWrite.Load() {
					return nil, errKilled
				}
				w.writes.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	c, err := client.New(counted, client.Options{Scheme: scheme})
	require.NoError(t, err)
	w.operator = &Authority{Client: c, Reader: c}

	w.agent = &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "probe"}, Spec: v1alpha1.JavaAgentSpec{
		Agent:            v1alpha1.Agent{Image: "probe:1"},
		Server:           v1alpha1.Server{URL: "https://server.example.svc:8443"},
		TargetNamespaces: w.namespaces,
		TLS:              &v1alpha1.TLS{SettleTime: &metav1.Duration{Duration: time.Second}},
	}}
	if change != nil {
		change(&w.agent.Spec)
	}
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, w.agent)
	w.carrier = w.newCarrier(w.namespaces[0])
	return w
}

func (w *world) newCarrier(namespace string) *v1alpha1.AgentCarrier {
	carrier := &v1alpha1.AgentCarrier{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe", Labels: labelsOf(w.agent)},
		Spec:       v1alpha1.AgentCarrierSpec{Agent: w.agent.Spec.Agent},
	}
	require.NoError(w, client.IgnoreAlreadyExists(w.admin.Create(w.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
	w.create(carrier)
	return carrier
}

func (w *world) carriers() []*v1alpha1.AgentCarrier {
	return append([]*v1alpha1.AgentCarrier{w.carrier}, w.others...)
}

func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, object := range objects {
		require.NoError(w, w.admin.Create(w.Context(), object))
	}
}

func (w *world) edit(change func(*v1alpha1.JavaAgentSpec)) {
	change(&w.agent.Spec)
	status := w.agent.Status
	require.NoError(w, w.admin.Update(w.Context(), w.agent))
	w.agent.Status = status
}

func (w *world) distribute(carrier *v1alpha1.AgentCarrier) error {
	return Distribute(w.Context(), w.operator.Client, w.operator.Reader, carrier)
}

func (w *world) reconcile() error {
	_, err := w.operator.Reconcile(w.Context(), w.agent, w.namespaces, w.unreadable)
	return err
}

// step runs the JavaAgent's reconcile, then the carriers'.
func (w *world) step() error {
	var errs []error
	works := []func() error{w.reconcile}
	for _, carrier := range w.carriers() {
		if w.unreadable[carrier.Namespace] == nil {
			works = append(works, func() error { return w.distribute(carrier) })
		}
	}
	for _, work := range works {
		if w.fragile {
			w.lastWrite.Store(w.writes.Load())
			w.operator = &Authority{Client: w.operator.Client, Reader: w.operator.Reader}
		}
		errs = append(errs, work())
		if w.invariant != nil {
			require.NoError(w, w.invariant())
		}
	}
	return errors.Join(errs...)
}

// until steps until done accepts a step's error.
func (w *world) until(what string, done func(error) bool) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), 4*time.Minute)
	defer cancel()
	for err := w.step(); !done(err); err = w.step() {
		select {
		case <-ctx.Done():
			w.Fatalf("waited for %s; the error is %v, and the status %+v", what, err, w.agent.Status.TLS)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// rest steps until a step has no error and writes nothing, and accept holds.
func (w *world) rest(what string, accept func(*v1alpha1.TLSStatus) bool) {
	w.Helper()
	writes := int64(-1)
	w.until(what, func(err error) bool {
		before := writes
		writes = w.writes.Load()
		return err == nil && writes == before && accept(w.agent.Status.TLS)
	})
}

func (w *world) stable() {
	w.Helper()
	w.rest("a stable state", func(s *v1alpha1.TLSStatus) bool { return s.Phase == v1alpha1.RotationStable })
}

// ca names the JavaAgent's nth CA.
func (w *world) ca(n int) string { return w.layout.ca(firstGeneration(w.agent) + n - 1) }

func (w *world) onlyCA(n int) func(*v1alpha1.TLSStatus) bool {
	return func(s *v1alpha1.TLSStatus) bool {
		return len(s.CAs) == 1 && w.layout.ca(int(s.CAs[0].Generation)) == w.ca(n)
	}
}

func (w *world) fails(want reason.Reason, text string) {
	w.Helper()
	var last error
	w.until(want.Code, func(err error) bool { last = err; return want.Is(err) })
	require.ErrorContains(w, last, text)
}

func (w *world) secret(namespace, name string) *corev1.Secret {
	secret, err := read(w.Context(), w.admin, client.ObjectKey{Namespace: namespace, Name: name})
	require.NoError(w, err)
	return secret
}

func (w *world) newSecret(namespace, name string, data files) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data}
	w.create(secret)
	return secret
}

func (w *world) remove(object client.Object) { require.NoError(w, w.admin.Delete(w.Context(), object)) }

func (w *world) agentFiles() files {
	return dataOf(w.secret(w.carrier.Namespace, names.TLSSecret("probe")))
}

func (w *world) serverFiles() files { return dataOf(w.secret(w.agent.Namespace, w.layout.trust())) }

// handshake checks the certificates of a call each way.
func (w *world) handshake(agent, server files) error {
	return errors.Join(
		verify(server, agent, "server.example.svc"),
		verify(agent, server, "10-0-0-1."+names.AgentDomain("probe", w.carrier.Namespace)))
}

// verify checks a leaf against its peer's bundle, and against the first CA of each of its slots.
func verify(presenter, peer files, host string) error {
	pair, err := tls.X509KeyPair(presenter["tls.crt"], presenter["tls.key"])
	if err != nil {
		return err
	}
	if peer == nil {
		return errors.New("the peer has no files")
	}
	bundle, slots := x509.NewCertPool(), x509.NewCertPool()
	bundle.AppendCertsFromPEM(peer["ca.crt"])
	for i := range preset.CASlots {
		slots.AddCert(podstatus.ParseCertificates(peer[preset.CASlotFile(i)])[0])
	}
	for usage, roots := range map[x509.ExtKeyUsage]*x509.CertPool{x509.ExtKeyUsageClientAuth: bundle, x509.ExtKeyUsageServerAuth: slots} {
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}}); err != nil {
			return fmt.Errorf("%s: %w", host, err)
		}
	}
	return nil
}

// newPod makes a pod once the Secrets' last changes lie clearly before it, since a pod's time has whole seconds.
func (w *world) newPod(namespace, name, annotation, value string) *corev1.Pod {
	var changed time.Time
	for _, secret := range []*corev1.Secret{w.secret(w.agent.Namespace, w.layout.trust()), w.secret(w.carrier.Namespace, names.TLSSecret("probe"))} {
		if h := historyOf(secret); len(h) > 0 && h[len(h)-1].Since.After(changed) {
			changed = h[len(h)-1].Since
		}
	}
	require.Eventually(w, func() bool { return time.Since(changed) > skew+time.Second }, time.Minute, 50*time.Millisecond)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{annotation: value}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	w.create(pod)
	running := &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Running: running}}}
	require.NoError(w, w.admin.Status().Update(w.Context(), pod))
	return pod
}

func (w *world) newAgentPod(name string, state podstatus.State, loaded podstatus.TLS) *corev1.Pod {
	return w.newPod(w.carrier.Namespace, name, podstatus.Key("probe"), podstatus.Status{State: state, TLS: &loaded}.String())
}
