package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"remora.dev/remora/api/v1alpha1"
)

func TestCarrierChanges(t *testing.T) {
	for name, test := range map[string]struct {
		status                    v1alpha1.AgentCarrierStatus
		withCounts, withoutCounts bool
	}{
		"a heartbeat":   {status: v1alpha1.AgentCarrierStatus{Heartbeat: metav1.Now()}},
		"a count":       {v1alpha1.AgentCarrierStatus{Pods: v1alpha1.PodCounts{Pending: 1}}, true, false},
		"a new default": {v1alpha1.AgentCarrierStatus{Default: &v1alpha1.DefaultAgent{}}, true, true},
	} {
		after := &v1alpha1.AgentCarrier{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "2"}, Status: test.status}
		update := event.UpdateEvent{ObjectOld: &v1alpha1.AgentCarrier{}, ObjectNew: after}
		assert.Equal(t, test.withCounts, CarrierChanges(true).Update(update), name)
		assert.Equal(t, test.withoutCounts, CarrierChanges(false).Update(update), name)
	}
}
