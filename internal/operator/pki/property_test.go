package pki

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/test/env"
)

// chaos is a world with faults, and with pods that read their files once.
type chaos struct {
	*world
	random  *rand.Rand
	running map[*corev1.Pod]files
	// checked counts the reconciles that said TLSReady.
	checked int
}

// testRandomFaults holds that whenever TLSReady is true, each target's leaf and the server's verify each other, and so does
// that of each running pod which is not listed for restart.
func testRandomFaults(t *testing.T, config *rest.Config, seed uint64) {
	name := fmt.Sprint("random-", seed)
	c := &chaos{world: newWorld(t, config, name, nil), random: rand.New(rand.NewPCG(seed, 13)), running: map[*corev1.Pod]files{}}
	c.addTarget(name + "-bank")
	c.stable()
	faults := []func(){c.deleteSecrets, c.deleteSecrets, c.deleteCopy, c.deleteCertificates, c.recreate, c.forbid, c.rotate, c.restartPods}
	c.restartPods()
	for range 2 {
		for _, i := range c.random.Perm(len(faults)) {
			faults[i]()
			// Some faults come before the last is mended.
			for range c.random.IntN(12) {
				if c.check() {
					break
				}
			}
		}
		c.unreadable = nil
		for deadline := time.Now().Add(env.Patience); !c.check(); {
			require.True(t, time.Now().Before(deadline), "TLS does not recover: %v", c.reconcile())
		}
	}
	assert.GreaterOrEqual(t, c.checked, 2)

	for pod := range c.running {
		c.remove(pod)
	}
	c.stable()
}

// check reconciles once, tests the property if TLSReady is true, and then lets the carriers follow.
func (c *chaos) check() (ready bool) {
	if ready = c.reconcile() == nil; ready {
		c.checked++
		server := c.serverFiles()
		agents := map[string]files{}
		for _, namespace := range c.namespaces {
			agents["Secret "+namespace] = dataOf(c.secret(namespace, names.TLSSecret("probe")))
		}
		servers := map[string]files{"the server's Secret": server}
		for pod, loaded := range c.running {
			switch key := client.ObjectKeyFromObject(pod).String(); {
			case slices.Contains(restarts(c.agent.Status.TLS), key):
			case pod.Namespace == c.agent.Namespace:
				servers[key] = loaded
			default:
				agents[key] = loaded
			}
		}
		for agent, agentFiles := range agents {
			for server, serverFiles := range servers {
				require.NoError(c, errors.Join(verify(agentFiles, serverFiles, ""), verify(serverFiles, agentFiles, "")),
					"%s and %s, with the status %+v", agent, server, c.agent.Status.TLS)
			}
		}
	}
	for _, carrier := range c.carriers() {
		if c.unreadable[carrier.Namespace] == nil {
			_ = c.distribute(carrier) // A conflict is tried again at the next check.
		}
	}
	<-time.After(100 * time.Millisecond)
	return ready
}

func (c *chaos) target() string { return c.namespaces[c.random.IntN(len(c.namespaces))] }

// homeNames picks some of the names beside the JavaAgent. It draws the same numbers whatever exists.
func (c *chaos) homeNames() (picked []string) {
	var cas []string
	if status := c.agent.Status.TLS; status != nil {
		for _, ca := range status.CAs {
			cas = append(cas, c.layout.ca(int(ca.Generation)))
		}
	}
	for _, group := range [][]string{cas, {c.layout.trust()}, {c.layout.server()}, {c.layout.leaf(c.target())}} {
		if c.random.IntN(2) == 0 {
			picked = append(picked, group...)
		}
	}
	return picked
}

func (c *chaos) delete(object client.Object) {
	c.Logf("delete %T %s", object, client.ObjectKeyFromObject(object))
	require.NoError(c, client.IgnoreNotFound(c.admin.Delete(c.Context(), object)))
}

func (c *chaos) deleteSecrets() {
	for _, name := range c.homeNames() {
		c.delete(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.agent.Namespace, Name: name}})
	}
}

func (c *chaos) deleteCertificates() {
	for _, name := range c.homeNames() {
		c.delete(&cmv1.Certificate{ObjectMeta: metav1.ObjectMeta{Namespace: c.agent.Namespace, Name: name}})
	}
}

func (c *chaos) deleteCopy() {
	c.delete(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.target(), Name: names.TLSSecret("probe")}})
}

// recreate replaces the JavaAgent and its carriers, and races the garbage collector.
func (c *chaos) recreate() {
	c.delete(c.agent)
	c.agent = &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: c.agent.Namespace, Name: c.agent.Name}, Spec: c.agent.Spec}
	c.create(c.agent)
	for _, carrier := range c.carriers() {
		c.delete(carrier)
		*carrier = *c.newCarrier(carrier.Namespace)
	}
}

// forbid takes a namespace from the operator, or gives it back.
func (c *chaos) forbid() {
	namespace := c.target()
	c.Logf("forbid or allow %s", namespace)
	if c.unreadable != nil {
		c.unreadable = nil
		return
	}
	c.unreadable = map[string]*reason.Problem{namespace: reason.NamespaceForbidden.With("forbidden")}
}

func (c *chaos) rotate() {
	c.Log("rotate")
	c.edit(func(s *spec) { s.TLS.Rotate = fmt.Sprint(c.random.Int()) })
}

// restartPods replaces the server's pod, one that an attacher reports on, and one that none has seen.
func (c *chaos) restartPods() {
	c.Log("restart the pods")
	for pod := range c.running {
		c.remove(pod)
	}
	name, agent := fmt.Sprint(c.random.Uint32()), c.agentFiles()
	c.running = map[*corev1.Pod]files{
		c.newPod(c.agent.Namespace, "server-"+name, v1alpha1.TrustedAnnotationPrefix+"probe", "true"): c.serverFiles(),
		c.newAgentPod("inferred-"+name, podstatus.Injected, podstatus.TLS{}):                          agent,
		c.newAgentPod("reported-"+name, podstatus.Loaded, describe(agent)):                            agent,
	}
}
