package carrier

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"remora.dev/remora/api/v1alpha1"
)

func TestVariablesComeFromAFileOnlyIfEveryKubeletReadsIt(t *testing.T) {
	quoted, unquoted := v1alpha1.VariableFileCheck{Node: "node-0"}, v1alpha1.VariableFileCheck{Node: "node-0", Unquoted: true}
	for name, test := range map[string]struct {
		kubelets []string
		check    v1alpha1.VariableFileCheck
		want     bool
	}{
		"new nodes":                           {[]string{"v1.35.0", "v1.36.2-eks-1552ad0"}, quoted, true},
		"one node lags":                       {[]string{"v1.35.0", "v1.34.3"}, quoted, false},
		"a version that cannot be read":       {[]string{"v1.35.0", ""}, quoted, false},
		"the one old node was checked":        {[]string{"v1.34.3"}, unquoted, true},
		"the one old node is another":         {[]string{"v1.34.3"}, v1alpha1.VariableFileCheck{Node: "gone"}, false},
		"a second old node may lack the gate": {[]string{"v1.34.3", "v1.34.3"}, unquoted, false},
		"a new node wants quotes":             {[]string{"v1.34.3", "v1.35.0"}, unquoted, false},
		"the checked node was upgraded":       {[]string{"v1.35.0"}, unquoted, false},
	} {
		cache := fake.NewClientBuilder().WithIndex(&corev1.Node{}, oldKubelets, indexOldKubelets)
		for i, version := range test.kubelets {
			node := &corev1.Node{}
			node.Name, node.Status.NodeInfo.KubeletVersion = fmt.Sprint("node-", i), version
			cache.WithObjects(node)
		}
		now, err := readKubelets(t.Context(), cache.Build())
		require.NoError(t, err)
		assert.Equal(t, test.want, now.allLike(&test.check), name)
	}
}
