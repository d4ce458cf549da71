package pki

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/reason"
)

func minute(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }

func TestRefineTellsWhatAContainerLoaded(t *testing.T) {
	rotation := history{{minute(10), has("1", "1")}, {minute(20), has("1 2", "1")}, {minute(30), has("1 2", "2")}}
	for name, tc := range map[string]struct {
		created, started int
		consumer         consumer
		want             podstatus.TLS
	}{
		"before the Secret":                 {created: 1, started: 2, want: podstatus.TLS{}},
		"under the first CA":                {created: 11, started: 12, want: has("1", "1")},
		"a new pod mounts the new files":    {created: 21, started: 21, want: has("1 2", "1")},
		"a restart may find stale files":    {created: 11, started: 21, want: has("1", "1")},
		"but not after the settle time":     {created: 11, started: 23, want: has("1 2", "1")},
		"a start just before a change":      {created: 29, started: 29, want: has("1 2", "1 2")},
		"not started yet":                   {created: 11, want: has("1 2", "2")},
		"attached at any time since":        {created: 11, started: 12, consumer: consumer{live: true}, want: has("1", "1 2")},
		"a program that reloads":            {created: 11, started: 12, consumer: consumer{reloads: true}, want: has("1 2", "2")},
		"what the attacher saw is the fact": {created: 31, started: 32, consumer: consumer{reported: true, TLS: has("1", "1")}, want: has("1", "1")},
	} {
		t.Run(name, func(t *testing.T) {
			p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(minute(tc.created))}}
			p.Spec.Containers = []corev1.Container{{Name: "app"}}
			if tc.started != 0 {
				running := &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(minute(tc.started))}
				p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Running: running}}}
			}
			tc.consumer.history = rotation
			assert.Equal(t, tc.want, tc.consumer.refine(p, minute(60), 2*time.Minute).TLS)
		})
	}
}

func TestHistoryIsBounded(t *testing.T) {
	var h history
	for i := range 100 {
		h = h.record(podstatus.TLS{NotAfter: minute(i / 2)}, minute(i))
	}
	assert.Len(t, h, maxHistory)
	assert.Equal(t, minute(98), h[maxHistory-1].Since, "an unchanged Secret keeps its date")
}

func TestRestart(t *testing.T) {
	caEnd := ca("1").NotAfter
	for name, tc := range map[string]struct {
		anchors, unused string
		pod, current    podstatus.TLS
		leafEnd         time.Time
		reloads         bool
		why             string
		by              time.Time
	}{
		"up to date":             {anchors: "1+", pod: has("1", "1"), current: has("1", "1"), leafEnd: caEnd.Add(time.Hour)},
		"an old CA too many":     {anchors: "2+", pod: has("1 2", "2"), current: has("2", "2"), leafEnd: caEnd.Add(time.Hour)},
		"it will reload":         {anchors: "1+ 2", pod: has("1", "1"), current: has("1 2", "1"), reloads: true},
		"started too early":      {anchors: "1+", current: has("1", "1"), why: "has not loaded CA"},
		"lacks the new CA":       {anchors: "1+ 2", unused: "2", pod: has("1", "1"), current: has("1 2", "1"), leafEnd: caEnd.Add(time.Hour), why: "the new CA", by: caEnd},
		"the new CA signs early": {anchors: "1+ 2", pod: has("1", "1"), current: has("1 2", "1"), leafEnd: caEnd, why: "has not loaded CA"},
		"a dropped CA's leaf":    {anchors: "2+", pod: has("1 2", "1"), current: has("2", "2"), leafEnd: caEnd, why: "no longer trusted"},
		"old CA's leaf":          {anchors: "1+ 2+", pod: has("1 2", "1"), current: has("1 2", "2"), leafEnd: minute(5), why: "old CA", by: minute(5)},
		"renewed since":          {anchors: "1+", pod: has("1", "1"), current: has("1", "1"), leafEnd: minute(5), why: "renewed", by: minute(5)},
	} {
		t.Run(name, func(t *testing.T) {
			tc.pod.NotAfter, tc.current.NotAfter = tc.leafEnd, caEnd.Add(time.Hour)
			why, by := rotationState{Anchors: cas(tc.anchors)}.restart(consumer{TLS: tc.pod, reloads: tc.reloads, history: history{{TLS: tc.current}}}, has(tc.unused, "").Trusts)
			assert.Equal(t, tc.why == "", why == "", why)
			assert.Contains(t, why, tc.why)
			assert.Equal(t, tc.by, by)
		})
	}
}

func TestSummariseListsTheMostUrgentPods(t *testing.T) {
	current := has("1", "1")
	current.NotAfter = minute(1000)
	var consumers []consumer
	for i := 200; i > 0; i-- {
		h := pod(fmt.Sprint("app-", i), "1", "1")
		h.NotAfter, h.history = minute(i), history{{TLS: current}}
		consumers = append(consumers, h)
	}
	r := summarise(rotationState{Anchors: cas("1+")}, progress{}, consumers, minute(2))
	assert.EqualValues(t, 200, r.status.RestartCount)
	require.Len(t, r.status.Restart, maxListedRestarts)
	assert.Equal(t, "ns/app-1", r.status.Restart[0].Pod)
	assert.True(t, r.status.NotAfter.Time.Equal(minute(1)))
	assert.Equal(t, minute(1), r.times.RestartBy)
	assert.Equal(t, minute(7), r.times.Expiry["ns/app-7"])
	assert.Equal(t, ca("1").NotAfter, r.times.Expiry["ca-"+ca("1").fingerprint()])
	assert.True(t, reason.CertificateExpired.Is(r.problem))
	assert.ErrorContains(t, r.problem, "pod ns/app-1 has")
}

func TestServerMounts(t *testing.T) {
	for name, tc := range map[string]struct {
		dir, file string
		withKey   bool
	}{
		"cryostat": {dir: "/truststore/remora-trust-a", file: "remora-trust-a-ca-0.crt"},
		"custom":   {dir: "/remora-trust/a", file: "ca.crt", withKey: true},
	} {
		volume, mount := patch.TrustVolume(&v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: v1alpha1.JavaAgentSpec{Preset: name}})
		assert.Equal(t, corev1.VolumeMount{Name: volume.Name, MountPath: tc.dir, ReadOnly: true}, mount)
		assert.True(t, *volume.Secret.Optional)
		assert.Equal(t, tc.file, volume.Secret.Items[0].Path)

		users, withKey := usersOf(&corev1.Pod{Spec: corev1.PodSpec{
			Volumes:    []corev1.Volume{volume},
			Containers: []corev1.Container{{Name: "proxy"}, {Name: "server", VolumeMounts: []corev1.VolumeMount{mount}}},
		}}, names.TrustSecret("a"))
		assert.Equal(t, []string{"server"}, users)
		assert.Equal(t, tc.withKey, withKey, name)
	}
}

func TestPresetsAgreeWithTheFiles(t *testing.T) {
	resolve := func(name string) map[string]string {
		r, err := preset.Resolve(&v1alpha1.AgentCarrierSpec{Preset: name, Agent: v1alpha1.Agent{Image: "x"}}, preset.Features{TLS: true})
		require.NoError(t, err)
		return r.Properties
	}
	const slot = "cryostat.agent.webclient.tls.truststore.cert[%d].path"
	for i := range preset.CASlots {
		assert.Equal(t, "${secrets.dir}/"+preset.CASlotFile(i), resolve("cryostat")[fmt.Sprintf(slot, i)])
	}
	assert.NotContains(t, resolve("cryostat"), fmt.Sprintf(slot, preset.CASlots))
	assert.Equal(t, "o="+ServerOrganization, resolve("jolokia")["jolokia.clientPrincipal"])
}

func TestTheDeadlineFollowsAnIssuersNextKey(t *testing.T) {
	pod := consumer{pod: true, TLS: has("1", "1"), history: history{{TLS: has("1", "1")}}}
	reloading := pod
	reloading.reloads = true
	summary := summarise(rotationState{Anchors: cas("1+")}, progress{cutOff: minute(5)}, []consumer{pod, reloading}, epoch)
	require.Len(t, summary.status.Restart, 1)
	assert.Equal(t, apiTime(minute(5)), summary.status.Restart[0].By)
	assert.Equal(t, minute(5), summary.times.RestartBy)
}
