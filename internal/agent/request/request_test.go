package request

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// source takes annotations as pairs of a short name and a value.
func source(kind string, pairs ...string) Source {
	s := Source{Kind: kind, Name: "x", Annotations: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Annotations["remora.dev/"+pairs[i]] = pairs[i+1]
	}
	return s
}

func TestRead(t *testing.T) {
	for name, test := range map[string]struct {
		chain   Chain
		want    Request
		problem string
	}{
		"nothing":                      {chain: Chain{source(KindPod)}, want: Request{Mode: ModeAuto}},
		"loose boolean":                {chain: Chain{source(KindPod, "inject-agent", "\tTRUE ")}, want: Request{Mode: ModeAuto, Default: true}},
		"names":                        {chain: Chain{source(KindPod, "inject-agent", " b, a,,b,")}, want: Request{Mode: ModeAuto, Agents: []string{"b", "a"}}},
		"nearest wins":                 {chain: Chain{source(KindPod, "inject-agent", "False"), source(KindNamespace, "inject-agent", "true")}, want: Request{Mode: ModeAuto}},
		"mistakes of a pod that's off": {chain: Chain{source(KindPod, "port", "x")}, want: Request{Mode: ModeAuto}},
		"each from its nearest": {
			chain: Chain{
				source(KindPod, "port", "80", "properties", "# note\r\n a = b=c \r\n\r\nempty="),
				source(KindJob, "port", "81", "attach-mode", "Live", "containers", "a, b"),
				source(KindNamespace, "inject-agent", "true", "inject-tls-cert", "true"),
			},
			want: Request{Default: true, TLS: true, Mode: ModeLive, Port: 80, Containers: []string{"a", "b"}, Properties: map[string]string{"a": "b=c", "empty": ""}},
		},
		"empty":          {chain: Chain{source(KindPod, "inject-agent", " ")}, problem: "remora.dev/inject-agent on Pod/x: it is empty"},
		"yes":            {chain: Chain{source(KindJob, "inject-agent", "true", "inject-tls-cert", "yes")}, problem: `on Job/x: "yes" is not true or false`},
		"port zero":      {chain: Chain{source(KindPod, "inject-agent", "true", "port", "0")}, problem: "1 to 65535"},
		"port too large": {chain: Chain{source(KindPod, "inject-agent", "true", "port", "65536")}, problem: "1 to 65535"},
		"variable":       {chain: Chain{source(KindPod, "inject-agent", "true", "java-options-var", "A=B")}, problem: `"A=B" is not the name`},
		"property":       {chain: Chain{source(KindPod, "inject-agent", "true", "properties", "a=1\nb")}, problem: "line 2 is not key=value"},
	} {
		t.Run(name, func(t *testing.T) {
			got, problem := Read(test.chain)
			if test.problem != "" {
				require.NotNil(t, problem)
				assert.Contains(t, problem.Error(), test.problem)
				return
			}
			require.Nil(t, problem)
			got.From = Source{}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestChainOf(t *testing.T) {
	ownedBy := func(name, apiVersion, kind, owner string) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: owner, Controller: new(true)}}}
	}
	objects := map[string]metav1.Object{
		"Namespace/shop":   &metav1.ObjectMeta{Name: "shop"},
		"Deployment/cart":  &metav1.ObjectMeta{Name: "cart"},
		"StatefulSet/db":   &metav1.ObjectMeta{Name: "db"},
		"ReplicaSet/cart1": ownedBy("cart1", "apps/v1", "Deployment", "cart"),
		"ReplicaSet/lost":  ownedBy("lost", "apps/v1", "Deployment", "gone"),
		"ReplicaSet/blue":  ownedBy("blue", "argoproj.io/v1alpha1", "Rollout", "canary"),
		"ReplicaSet/loop":  ownedBy("loop", "apps/v1", "ReplicaSet", "loop"),
	}
	lookup := func(_ context.Context, kind, _, name string) (metav1.Object, error) {
		return objects[kind+"/"+name], nil
	}
	for want, pod := range map[string]*metav1.ObjectMeta{
		"[Pod/p Namespace/shop]":                                 {Name: "p"},
		"[Pod/p Deployment/cart Namespace/shop]":                 ownedBy("p", "apps/v1", "ReplicaSet", "cart1"),
		"[Pod/p Deployment/gone Namespace/shop]":                 ownedBy("p", "apps/v1", "ReplicaSet", "lost"),
		"[Pod/p Rollout/canary Namespace/shop]":                  ownedBy("p", "apps/v1", "ReplicaSet", "blue"),
		"[Pod/p ReplicaSet/loop ReplicaSet/loop Namespace/shop]": ownedBy("p", "apps/v1", "ReplicaSet", "loop"),
	} {
		chain, err := ChainOf(t.Context(), lookup, "shop", pod)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(chain))
	}

	objects["StatefulSet/db"].SetAnnotations(source("", "inject-agent", "true").Annotations)
	chain, err := ChainOf(t.Context(), lookup, "shop", ownedBy("p", "apps.kruise.io/v1beta1", "StatefulSet", "db"))
	require.NoError(t, err)
	assert.Empty(t, chain.Workload().Annotations, "a kind of another group is not the built-in one of that name")
}

func FuzzRead(f *testing.F) {
	f.Add("true", "auto", "8080", "a=b\n#c", "app,b", "OPTS")
	f.Add(" a ,,b", "", "-1", "=", ",", "$(X)")
	f.Fuzz(func(t *testing.T, inject, mode, port, properties, containers, variable string) {
		r, problem := Read(Chain{source(KindPod, "inject-agent", inject, "attach-mode", mode, "port", port,
			"properties", properties, "containers", containers, "java-options-var", variable)})
		if problem != nil {
			assert.Contains(t, problem.Detail, "remora.dev/")
			return
		}
		assert.False(t, r.Default && len(r.Agents) > 0)
		assert.NotContains(t, r.Agents, "")
		assert.NotContains(t, r.Containers, "")
		assert.NotContains(t, r.Properties, "")
		assert.NotContains(t, r.OptionsVar, "$")
		assert.Equal(t, r.Wanted(), r.Port > 0)
	})
}

func TestLimits(t *testing.T) {
	list := func(count int, format, separator string) string {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(entries, separator)
	}
	for _, test := range []struct{ annotation, most, over, want string }{
		{"inject-agent", list(16, "a%d", ","), list(17, "a%d", ","), "limit is 16"},
		{"inject-agent", strings.Repeat("a", 4096), list(50_000, "%x", ","), "limit of 4 KiB"},
		{"trust-agents", list(16, "a%d", ","), list(17, "a%d", ","), "limit is 16"},
		{"containers", list(32, "c%d", ","), list(33, "c%d", ","), "limit is 32"},
		{"properties", list(1000, "p%d=", "\n"), list(1001, "p%d=", "\n"), "over 1000"},
		{"properties", "p=" + strings.Repeat("v", 64<<10-2), "p=" + strings.Repeat("v", 64<<10), "limit of 64 KiB"},
		{"resume", strings.Repeat("1", 4096), strings.Repeat("1", 4097), "limit of 4 KiB"},
	} {
		problemOf := func(value string) *reason.Problem {
			chain := Chain{source(KindPod, test.annotation, value), source(KindNamespace, "inject-agent", "true")}
			_, problem := Read(chain)
			_, trustProblem := ReadTrust(chain)
			return cmp.Or(problem, trustProblem)
		}
		assert.Nil(t, problemOf(test.most), test.annotation)
		if problem := problemOf(test.over); assert.NotNil(t, problem, test.annotation) {
			assert.Contains(t, problem.Detail, test.want)
			assert.Less(t, len(problem.Detail), 200)
		}
	}
}

func TestMisplaced(t *testing.T) {
	for key, want := range map[string]bool{
		"remora.io/inject-agent": true, "remora/inject-agent": true, "ramora.dev/inject-agent": true, "Remora.dev/inject-agent": true,
		"remora.dev.inject-agent": true, "inject-agent": true, "remora.io/attach_mode": true,
		"remora.dev/inject-agent": false, "prometheus.io/port": false, "deployment.kubernetes.io/revision": false, "port": false, "status.remora.dev/port": false,
	} {
		assert.Equal(t, want, len(Misplaced(Source{Annotations: map[string]string{key: "true"}})) == 1, key)
	}
	problems := Misplaced(Source{Labels: map[string]string{v1alpha1.AnnotationInjectAgent: "true", v1alpha1.LabelComponent: "a", "tls.remora.dev/port": "true"}})
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Detail, "is a label")
}

func TestChainsOfOtherOwners(t *testing.T) {
	for _, test := range []struct{ owners, want []string }{
		{[]string{KindReplicaSet, KindRollout}, []string{KindPod, KindRollout}},
		{[]string{KindReplicaSet, KindExperiment, KindRollout}, []string{KindPod, KindExperiment, KindRollout}},
		{[]string{KindReplicationController, KindDeploymentConfig}, []string{KindPod, KindDeploymentConfig}},
		{[]string{KindReplicaSet, KindDeployment, "Keycloak"}, []string{KindPod, KindDeployment}},
	} {
		ownedBy := func(i int) *metav1.ObjectMeta {
			if i == len(test.owners) {
				return &metav1.ObjectMeta{}
			}
			kind := test.owners[i]
			return &metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{APIVersion: Workloads[kind].GroupVersion().String(), Kind: kind, Controller: new(true)}}}
		}
		chain, err := ChainOf(t.Context(), func(_ context.Context, kind, _, _ string) (metav1.Object, error) {
			if kind == KindNamespace {
				return nil, nil
			}
			return ownedBy(slices.Index(test.owners, kind) + 1), nil
		}, "shop", ownedBy(0))
		require.NoError(t, err)
		var kinds []string
		for _, source := range chain {
			kinds = append(kinds, source.Kind)
		}
		assert.Equal(t, test.want, kinds)
	}
}
