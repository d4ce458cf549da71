//go:build e2e

package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/cli/oci"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/test/rig"
	"remora.dev/remora/test/tlspeers"
)

// tlsScene is a JavaAgent named peer, beside its server, with one target namespace.
type tlsScene struct {
	*rig.Rig
	t          *testing.T
	home, shop string
	agent      *v1alpha1.JavaAgent
	// nextCA is the generation that rotate asked for.
	nextCA int32
}

const tlsAgentPort = 9977

func newTLSScene(t *testing.T, r *rig.Rig, name string, settle time.Duration) *tlsScene {
	s := &tlsScene{Rig: r, t: t, home: r.Namespace(name), shop: r.Namespace(name + "-shop")}
	s.agent = &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: s.home, Name: "peer"}, Spec: v1alpha1.JavaAgentSpec{
		Server:           v1alpha1.Server{URL: fmt.Sprintf("https://%s:%d", s.serverHost(), rig.AppPort)},
		TargetNamespaces: []string{s.shop},
		Agent:            v1alpha1.Agent{Image: r.Carrier(tlspeers.JAR(t)), Path: "/agent.jar", Port: tlsAgentPort},
		TLS:              &v1alpha1.TLS{SettleTime: &metav1.Duration{Duration: settle}},
	}}
	return s
}

func (s *tlsScene) serverHost() string { return "server." + s.home + ".svc" }

func (s *tlsScene) podHost(pod corev1.Pod) string {
	return strings.ReplaceAll(pod.Status.PodIP, ".", "-") + "." + names.AgentDomain("peer", s.shop)
}

// server creates the server's Service, and describes its Deployment.
func (s *tlsScene) server(args ...string) *appsv1.Deployment {
	jar := s.Layer(oci.File{Path: "/server.jar", Source: tlspeers.JAR(s.t)})
	command := slices.Concat([]string{rig.Java}, rig.QuickStart, []string{"-jar", "/server.jar", strconv.Itoa(rig.AppPort)}, args)
	d := rig.Deployment(s.home, "server", s.JavaImage("tls-server", command, jar), 1)
	d.Annotations = map[string]string{v1alpha1.AnnotationTrustAgents: "peer"}
	s.Create(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.home, Name: "server"},
		Spec:       corev1.ServiceSpec{Selector: d.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: rig.AppPort}}},
	})
	return d
}

// readOnceServer reads its files as Cryostat does.
func (s *tlsScene) readOnceServer() *appsv1.Deployment {
	server := s.server("/tls", "/truststore")
	template := &server.Spec.Template.Spec
	template.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: names.TrustSecret("peer")}}}}
	template.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}
	return server
}

func (s *tlsScene) annotate(d *appsv1.Deployment) {
	s.Kubectl("annotate", "--namespace", d.Namespace, "deployment/"+d.Name,
		v1alpha1.AnnotationInjectAgent+"=true", v1alpha1.AnnotationInjectTLSCert+"=true")
}

// waitIssued waits until the target has a checked carrier and its certificate.
func (s *tlsScene) waitIssued() {
	s.WaitCondition(s.agent, v1alpha1.ConditionReady)
	s.WaitCondition(s.agent, v1alpha1.ConditionTLSReady)
	s.Eventually("the target's certificate", func() error {
		return s.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.shop, Name: names.TLSSecret("peer")}, &corev1.Secret{})
	})
}

func (s *tlsScene) rotate() {
	s.nextCA = s.status().CAs[0].Generation + 1
	s.Kubectl("patch", "--namespace", s.home, "javaagent/peer", "--type=merge", `--patch={"spec":{"tls":{"rotate":"now"}}}`)
}

func (s *tlsScene) status() v1alpha1.TLSStatus {
	var agent v1alpha1.JavaAgent
	require.NoError(s.t, s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(s.agent), &agent))
	require.NotNil(s.t, agent.Status.TLS)
	return *agent.Status.TLS
}

func (s *tlsScene) waitTLS(what string, accept func(v1alpha1.TLSStatus) bool) (status v1alpha1.TLSStatus) {
	s.t.Helper()
	s.Eventually(what, func() error {
		if status = s.status(); !accept(status) {
			return fmt.Errorf("status.tls is %+v", status)
		}
		return nil
	})
	return status
}

func (s *tlsScene) waitRotated() {
	s.waitTLS("the second CA alone", func(status v1alpha1.TLSStatus) bool {
		return status.Phase == v1alpha1.RotationStable && status.CAs[0].Generation == s.nextCA
	})
}

func listed(status v1alpha1.TLSStatus, pod corev1.Pod) bool {
	return slices.ContainsFunc(status.Restart, func(p v1alpha1.PodRestart) bool { return p.Pod == pod.Namespace+"/"+pod.Name && p.By != nil })
}

// assertWaitsFor checks that a phase names these pods, each with a deadline, and outlasts the settle time.
func (s *tlsScene) assertWaitsFor(phase v1alpha1.RotationPhase, pods ...corev1.Pod) v1alpha1.TLSStatus {
	s.t.Helper()
	for _, pod := range pods {
		s.waitTLS(string(phase)+" to name "+pod.Name, func(status v1alpha1.TLSStatus) bool { return status.Phase == phase && listed(status, pod) })
	}
	since := time.Now()
	return s.waitTLS("twice the settle time", func(status v1alpha1.TLSStatus) bool {
		require.Equal(s.t, phase, status.Phase)
		return time.Since(since) > 2*s.agent.Spec.TLS.SettleTime.Duration
	})
}

func (s *tlsScene) restart(d *appsv1.Deployment, pod corev1.Pod) corev1.Pod {
	require.NoError(s.t, s.Client.Delete(s.t.Context(), &pod))
	return s.Ready(d)[0]
}

func (s *tlsScene) secret(namespace, name string) map[string][]byte {
	var secret corev1.Secret
	require.NoError(s.t, s.Client.Get(s.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &secret))
	return secret.Data
}

func (s *tlsScene) pair(namespace, name string) tls.Certificate {
	data := s.secret(namespace, name)
	pair, err := tls.X509KeyPair(data["tls.crt"], data["tls.key"])
	require.NoError(s.t, err)
	return pair
}

func (s *tlsScene) property(pod corev1.Pod, name string) string { return s.Ask(pod, "/property/"+name) }

// waitCalls waits until each pod's agent and the server call each other with the certificates issued last.
func (s *tlsScene) waitCalls(pods ...corev1.Pod) {
	s.t.Helper()
	serial := func(name string) string { return s.pair(s.home, names.Carrier("peer")+name).Leaf.SerialNumber.Text(16) }
	for _, pod := range pods {
		s.waitCall(pod, serial(".ns."+s.shop)+" "+serial(".server"))
	}
}

// waitCall waits for one more call both ways, with these serial numbers unless they are empty.
// It fails the test if the agent has ever seen a certificate refused, by either side.
func (s *tlsScene) waitCall(pod corev1.Pod, want string) {
	s.t.Helper()
	count := func(name string) int {
		n, _ := strconv.Atoi(s.property(pod, name)) // It is unset until the agent loads.
		return n
	}
	before := count(tlspeers.Calls)
	s.Eventually("calls both ways in "+pod.Name, func() error {
		calls, serials := count(tlspeers.Calls), s.property(pod, tlspeers.Serials)
		if count(tlspeers.Refused) > 0 {
			s.t.Fatalf("a handshake of %s failed; the last error is %s", pod.Name, s.property(pod, tlspeers.LastError))
		}
		if calls <= before || (want != "" && serials != want) {
			return fmt.Errorf("%d calls, with serials %q and not %q; the last error is %s", calls, serials, want, s.property(pod, tlspeers.LastError))
		}
		return nil
	})
}

// greet sends a line over TLS, verifying the host's name, and returns the answer.
func (s *tlsScene) greet(host string, port int, pair *tls.Certificate) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.secret(s.shop, names.TLSSecret("peer"))["ca.crt"])
	plain, err := s.Dial(s.t.Context(), "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	require.NoError(s.t, err)
	defer func() { _ = plain.Close() }()
	require.NoError(s.t, plain.SetDeadline(time.Now().Add(rig.Patience)))
	conn := tls.Client(plain, &tls.Config{
		ServerName: host, RootCAs: roots, MinVersion: tls.VersionTLS12,
		// Left to itself, Go would not even offer a certificate whose CA the peer does not name.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair, nil },
	})
	if _, err := fmt.Fprintln(conn, "hello"); err != nil {
		return "", err
	}
	return bufio.NewReader(conn).ReadString('\n')
}

// strangers makes a second JavaAgent, and returns what a client of another CA, or of none, presents.
func (s *tlsScene) strangers() map[string]*tls.Certificate {
	other := &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: s.home, Name: "other"}}
	other.Spec.Agent.Image = s.agent.Spec.Agent.Image
	s.Create(other)
	s.WaitCondition(other, v1alpha1.ConditionTLSReady)
	pair := s.pair(s.home, names.Carrier("other")+".ns."+s.home)
	return map[string]*tls.Certificate{"no certificate": {}, "another JavaAgent's certificate": &pair}
}

func (s *tlsScene) assertAdmitsOnly(host string, port int, friend tls.Certificate, strangers map[string]*tls.Certificate) {
	_, err := s.greet(host, port, &friend)
	require.NoError(s.t, err, host)
	for who, pair := range strangers {
		answer, err := s.greet(host, port, pair)
		assert.Error(s.t, err, "%s answered %q to %s", host, answer, who)
	}
}

// assertNoCAKey checks that the only key in the target namespace is that of its leaf.
func (s *tlsScene) assertNoCAKey() {
	leaf := s.pair(s.shop, names.TLSSecret("peer"))
	assert.False(s.t, leaf.Leaf.IsCA)
	var secrets corev1.SecretList
	require.NoError(s.t, s.Client.List(s.t.Context(), &secrets, client.InNamespace(s.shop)))
	var keys []string
	for _, secret := range secrets.Items {
		for name, text := range secret.Data {
			for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
				if block.Type != "CERTIFICATE" {
					keys = append(keys, secret.Name+"/"+name)
				}
			}
		}
	}
	assert.Equal(s.t, []string{names.TLSSecret("peer") + "/tls.key"}, keys)
}
