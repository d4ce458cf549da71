// Package conditions turns errors into status conditions, the same way for every kind.
package conditions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// maxMessage keeps a message readable, and far below the schema's limit.
const maxMessage = 4096

// ErrNotApplicable removes a condition that says nothing about this resource.
var ErrNotApplicable = errors.New("the condition does not apply")

// Set makes a condition true for a nil err, unknown for reason.NotChecked, and otherwise false with err's reason and fix.
func Set(conditions *[]metav1.Condition, generation int64, conditionType string, err error) {
	if errors.Is(err, ErrNotApplicable) {
		meta.RemoveStatusCondition(conditions, conditionType)
		return
	}
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: conditionType, ObservedGeneration: generation}
	if problem := reason.Of(err); problem != nil {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, problem.Code, problem.Error()
		if reason.NotChecked.Is(problem) {
			condition.Status = metav1.ConditionUnknown
		}
		if len(condition.Message) > maxMessage {
			condition.Message = strings.ToValidUTF8(condition.Message[:maxMessage], "") + "…"
		}
	}
	// The schema would refuse every status that repeats someone else's condition with such a time.
	*conditions = slices.DeleteFunc(*conditions, func(c metav1.Condition) bool { return !v1alpha1.Storable(c.LastTransitionTime.Time) })
	meta.SetStatusCondition(conditions, condition)
}

// Summarize makes Ready repeat the first of the given conditions that is false.
func Summarize(conditions *[]metav1.Condition, generation int64, types ...string) {
	i := slices.IndexFunc(types, func(conditionType string) bool { return meta.IsStatusConditionFalse(*conditions, conditionType) })
	if i < 0 {
		Set(conditions, generation, v1alpha1.ConditionReady, nil)
		return
	}
	ready := *meta.FindStatusCondition(*conditions, types[i])
	ready.Type, ready.ObservedGeneration, ready.LastTransitionTime = v1alpha1.ConditionReady, generation, metav1.Time{}
	meta.SetStatusCondition(conditions, ready)
}

// Patch writes the status fields that differ from before, and nothing if none does. It replaces a damaged status
// whole: before Kubernetes 1.33, the schema refuses any write that leaves a bad value in place.
func Patch(ctx context.Context, c client.Client, before, after v1alpha1.Resource) (err error) {
	switch {
	case before.Damaged().Status != "":
		err = c.Status().Update(ctx, after)
	case !equality.Semantic.DeepEqual(before, after):
		err = c.Status().Patch(ctx, after, client.MergeFrom(before))
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write status: %w", err)
	}
	return nil
}
