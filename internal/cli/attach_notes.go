package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// attachNotes tells the next person on call of an attach, by an Event and by an annotation for `remora status`.
type attachNotes struct {
	*cluster
	jar  string
	user func() string
}

func newAttachNotes(ctx context.Context, c *cluster, jar string) *attachNotes {
	return &attachNotes{cluster: c, jar: jar, user: sync.OnceValue(func() string {
		review, err := c.client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return ""
		}
		return review.Status.UserInfo.Username
	})}
}

// leave writes each of the two that the user may.
func (n *attachNotes) leave(ctx context.Context, pod *corev1.Pod, container string, result deliver.Result, problem *reason.Problem) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	now := metav1.Now().Rfc3339Copy()
	note := podstatus.Manual{
		JAR: n.jar, SHA256: result.SHA256, Container: container, ContainerID: podstatus.ShortID(deliver.RunningID(pod, container)),
		Way: result.Via, State: podstatus.Loaded, Verified: result.Check == wire.CheckPassed, User: n.user(), Time: now.Time,
	}
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeNormal, Reason: "AttachedByHand", Source: corev1.EventSource{Component: "remora-attach"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if problem != nil {
		note.Reason = problem.Code
	}
	if problem != nil && !reason.ServerNotReached.Is(problem) {
		note.State, event.Type = podstatus.Failed, corev1.EventTypeWarning
	}
	event.Message = note.Message()
	var missed []string
	if _, err := n.client.CoreV1().Events(pod.Namespace).Create(ctx, event, metav1.CreateOptions{}); err != nil {
		missed = append(missed, fmt.Sprintf("left no Event (%v)", err))
	}
	key, value := note.Annotation()
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: pod.UID, Annotations: map[string]string{key: value}}})
	if err == nil {
		_, err = n.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "remora-attach"})
	}
	if err != nil {
		missed = append(missed, fmt.Sprintf("will not show in remora status (%v)", err))
	}
	if missed != nil {
		return fmt.Errorf("the attach %s", strings.Join(missed, ", and "))
	}
	return nil
}
