package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/reason"
)

// Stray is an AgentCarrier that no operator looks after.
type Stray struct {
	Namespace string `json:"namespace"`
	Agent     string `json:"agent"`
	Cause     string `json:"cause"`
	// Remove is the command that removes it, with its attacher, that one's rights and its Secrets.
	Remove string `json:"remove"`
}

func (s Stray) problem() *reason.Problem {
	return reason.StrayCarrier.With("%s (to remove it: %s)", s.Cause, s.Remove)
}

// Strays lists those of the reader's namespace, or of all.
func (r *Reader) Strays() []Stray { return r.strays }

func (r *Reader) stray(namespace, agent string) *reason.Problem {
	if i := slices.IndexFunc(r.strays, func(s Stray) bool { return s.Namespace == namespace && s.Agent == agent }); i >= 0 {
		return r.strays[i].problem()
	}
	return nil
}

// findStrays goes by the heartbeat. A user who may read a carrier's JavaAgent learns sooner that it is gone.
func findStrays(ctx context.Context, reader client.Reader, carriers []v1alpha1.AgentCarrier) (strays []Stray) {
	type lookedUp struct {
		agent v1alpha1.JavaAgent
		err   error
	}
	agents := map[client.ObjectKey]*lookedUp{}
	for i := range carriers {
		carrier, cause := &carriers[i], ""
		if problem := plan.Stray(carrier, time.Now()); problem != nil {
			cause = problem.Detail
		} else if key, owned := carrier.JavaAgent(); owned {
			if agents[key] == nil {
				agents[key] = &lookedUp{}
				agents[key].err = reader.Get(ctx, key, &agents[key].agent)
			}
			if found := agents[key]; apierrors.IsNotFound(found.err) || (found.err == nil && !carrier.MadeBy(&found.agent)) {
				cause = fmt.Sprintf("JavaAgent %s, which made AgentCarrier %s/%s, was deleted", key, carrier.Namespace, carrier.Name)
			}
		}
		if cause != "" && carrier.DeletionTimestamp == nil {
			strays = append(strays, Stray{
				Namespace: carrier.Namespace, Agent: carrier.Name, Cause: cause,
				Remove: fmt.Sprintf("kubectl delete agentcarrier %s --namespace %s", carrier.Name, carrier.Namespace),
			})
		}
	}
	return strays
}
