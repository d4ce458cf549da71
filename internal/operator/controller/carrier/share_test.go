package carrier

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
)

func TestACheckThatPassesAgainChangesATargetOnlyIfItsResultDiffers(t *testing.T) {
	checkOn := func(node string, usable bool, at time.Time) *v1alpha1.CheckedCarrier {
		return &v1alpha1.CheckedCarrier{Time: metav1.NewTime(at), VariableFile: &v1alpha1.VariableFileCheck{Node: node, Usable: usable}}
	}
	earlier := time.Now().Add(-time.Hour)

	again := checkOn("second", true, time.Now())
	keepWhatStands(again, checkOn("first", true, earlier))
	assert.Equal(t, checkOn("first", true, earlier), again)

	// The cluster's only node was replaced, and its old kubelet speaks only for itself.
	again = checkOn("second", true, time.Now())
	keepWhatStands(again, checkOn("first", false, earlier))
	assert.Equal(t, checkOn("second", true, earlier), again)
}
