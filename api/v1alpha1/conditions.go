package v1alpha1

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/internal/reason"
)

// maxConditionMessage keeps a message readable, and far below the schema's limit.
const maxConditionMessage = 4096

// ErrNotApplicable removes a condition that says nothing about this resource.
var ErrNotApplicable = errors.New("the condition does not apply")

// SetCondition makes a condition true for a nil err, unknown for what was not checked, and otherwise false with err's reason and fix.
func SetCondition(conditions *[]metav1.Condition, generation int64, conditionType string, err error) {
	if errors.Is(err, ErrNotApplicable) {
		meta.RemoveStatusCondition(conditions, conditionType)
		return
	}
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: conditionType, ObservedGeneration: generation}
	if problem := reason.Of(err); problem != nil {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, problem.Code, problem.Error()
		if reason.NotChecked.Is(problem) || reason.TagUnknown.Is(problem) || reason.RollingOut.Is(problem) {
			condition.Status = metav1.ConditionUnknown
		}
		if len(condition.Message) > maxConditionMessage {
			condition.Message = strings.ToValidUTF8(condition.Message[:maxConditionMessage], "") + "…"
		}
	}
	// The schema would refuse every status that repeats someone else's condition with such a time.
	*conditions = slices.DeleteFunc(*conditions, func(c metav1.Condition) bool { return !Storable(c.LastTransitionTime.Time) })
	meta.SetStatusCondition(conditions, condition)
}

// SetReady makes Ready repeat the first of the given conditions that is false.
func SetReady(conditions *[]metav1.Condition, generation int64, types ...string) {
	i := slices.IndexFunc(types, func(conditionType string) bool { return meta.IsStatusConditionFalse(*conditions, conditionType) })
	if i < 0 {
		SetCondition(conditions, generation, ConditionReady, nil)
		return
	}
	ready := *meta.FindStatusCondition(*conditions, types[i])
	ready.Type, ready.ObservedGeneration, ready.LastTransitionTime = ConditionReady, generation, metav1.Time{}
	meta.SetStatusCondition(conditions, ready)
}
