package imagecheck

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"remora.dev/remora/api/v1alpha1"
)

func TestInAFullNamespaceOnlyItsOwnOverdueCheckGivesWay(t *testing.T) {
	check := func(namespace, name string, age time.Duration) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(time.Now().Add(-age)),
			Labels:          map[string]string{v1alpha1.LabelComponent: "check"},
			OwnerReferences: []metav1.OwnerReference{{Kind: v1alpha1.KindAgentCarrier, Controller: new(true)}},
		}}
	}
	elsewhere := check("bank", "overdue", time.Hour)
	pods := []client.Object{elsewhere, check("home", "overdue", time.Hour)}
	for i := range MaxPending/2 - 1 {
		pods = append(pods, check("home", fmt.Sprint("young-", i), time.Second))
	}
	api, slots := fake.NewClientBuilder().WithObjects(pods...).Build(), &Slots{}

	require.ErrorIs(t, slots.create(t.Context(), api, check("home", "next", 0)), ErrQueued)
	require.NoError(t, slots.create(t.Context(), api, check("home", "next", 0)))
	require.ErrorIs(t, slots.create(t.Context(), api, check("home", "last", 0)), ErrQueued)
	assert.NoError(t, api.Get(t.Context(), client.ObjectKeyFromObject(elsewhere), elsewhere))
}
