package integration

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/cli"
	"remora.dev/remora/internal/cli/report"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/env"
)

func remora(t *testing.T, command string, args ...string) (string, error) {
	t.Helper()
	return remoraIn(t, shared, command, args...)
}

func remoraIn(t *testing.T, e *env.Env, command string, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := cli.New()
	root.SetArgs(slices.Concat(strings.Fields(command), []string{"--kubeconfig", e.Kubeconfig}, args))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestStatusAndExplain(t *testing.T) {
	t.Parallel()
	namespace := readyNamespace(t, shared)
	deployment := newDeployment(namespace, nil)
	pod := owned(t, deployment, replicaSet(namespace, "cart-1"))
	expect := func(want []string, command string, args ...string) {
		t.Helper()
		out, err := remora(t, command, append(args, "-n", namespace)...)
		require.NoError(t, err)
		for _, text := range want {
			assert.Regexp(t, text, out)
		}
	}
	expect([]string{"No pod asks"}, "status")
	expect([]string{"Set spec.paused to false"}, "explain", "Paused")
	expect([]string{"kubectl annotate -n " + namespace + " deployment/cart remora.dev/inject-agent=true", "New pods get no agent"}, "explain", "deploy/cart")

	old, wrong := pod.DeepCopy(), newPod(namespace, map[string]string{v1alpha1.AnnotationInjectAgent: "other"})
	create(t, shared, old, wrong)
	annotate(t, shared, deployment, v1alpha1.AnnotationInjectAgent, "true")
	annotate(t, shared, old, podstatus.Key(agentName), podstatus.Status{State: podstatus.Loaded, Way: wire.Exec, Image: "example.com/probe:0.9", SHA256: "old"}.String())
	awaitInjected(t, shared, pod, true)
	create(t, shared, pod)

	expect([]string{
		`Deployment/cart +` + old.Name + ` +probe +0.9 \(outdated\) +Loaded +exec +-`,
		`Deployment/cart +` + pod.Name + ` +probe +1 +Injected +startup +-`,
		wrong.Name + ` +other +- +Failed +- +UnknownAgent`,
	}, "status")
	expect([]string{`(?m)^` + namespace + ` +Deployment/cart`}, "status", "-A")
	expect([]string{"on Deployment/cart is the nearest", `New pods get agent probe \(example.com/probe:1\) in container app, at start`, "pod/" + old.Name + ": Loaded"},
		"explain", "deployment", "cart")
	expect([]string{"UnknownAgent", "only probe", "targetNamespaces"}, "explain", wrong.Name)

	for want, typed := range map[string][]string{"deploy/cart": {"-n", namespace, "deploy/c"}, namespace: {"-n", namespace[:7]}} {
		out, err := remora(t, "__complete explain", typed...)
		require.NoError(t, err)
		assert.Contains(t, out, want+"\n")
	}

	out, err := remora(t, "status", "deployment/cart", "-n", namespace, "-o", "json")
	require.NoError(t, err)
	var list struct{ Items []report.Row }
	require.NoError(t, json.Unmarshal([]byte(out), &list))
	assert.Len(t, list.Items, 2)
	assert.Contains(t, list.Items, report.Row{
		Namespace: namespace, Workload: "Deployment/cart", Pod: old.Name, Agent: agentName,
		State: podstatus.Loaded, Way: wire.Exec, Image: "example.com/probe:0.9", Version: "0.9", Outdated: true,
	})

	_, err = remora(t, "explain", "deployment/none", "-n", namespace)
	require.ErrorContains(t, err, `"none" not found`)

	user := "viewer-" + namespace
	grant(t, user, namespace, "get list", "*", "pods deployments replicasets agentcarriers")
	env.Eventually(t, func(c *assert.CollectT) {
		out, err := remora(t, "explain", "deployment/cart", "-n", namespace, "--as", user)
		require.NoError(c, err, "a tenant need not read its namespace")
		assert.Contains(c, out, "New pods get agent probe")
	})
}

func TestStatusDropsAnAgentThatARestartRemoved(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, running   string
		atStart, listed bool
	}{
		{name: "the attached run", running: "run1", listed: true},
		{name: "a later run", running: "run2"},
		{name: "a later run of an injected pod", running: "run2", atStart: true, listed: true},
	} {
		namespace := shared.NewNamespace(t, "retained")
		pod := newPod(namespace, map[string]string{podstatus.Key(agentName): podstatus.Status{
			State: podstatus.Retained, AtStart: test.atStart, Containers: map[string]podstatus.Container{"app": {ID: "run1"}},
		}.String()})
		create(t, shared, pod)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: "app", ContainerID: "containerd://" + test.running, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}}
		require.NoError(t, shared.Status().Update(t.Context(), pod))

		out, err := remora(t, "status", "-n", namespace)
		require.NoError(t, err)
		assert.Equal(t, test.listed, strings.Contains(out, "Retained"), "%s:\n%s", test.name, out)
	}
}
