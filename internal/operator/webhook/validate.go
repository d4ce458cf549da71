package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/tracing"
)

// Validator refuses a spec that is wrong, or that would have Remora do what its author may not.
type Validator struct {
	Client client.Client
	// Operator is the operator's own user name, and Namespace its namespace.
	Operator, Namespace string
	Publishers          plan.Publishers
}

// Handle checks one write of a JavaAgent, an AgentCarrier or a TracingInstance.
func (v *Validator) Handle(ctx context.Context, req admission.Request) admission.Response {
	if len(req.Object.Raw) == 0 || atMostAPause(req.OldObject.Raw, req.Object.Raw) {
		return admission.Allowed("")
	}
	checked, err := v.inspect(req)
	if err == nil && req.UserInfo.Username != v.Operator {
		err = v.authorize(ctx, req.UserInfo, checked.needs)
	}
	switch problem := reason.Of(err); {
	case problem == nil:
		return admission.Allowed("").WithWarnings(checked.warnings...)
	case problem.Code == reason.Unexpected.Code:
		return admission.Errored(http.StatusInternalServerError, err)
	default:
		return admission.Denied(problem.Error())
	}
}

// atMostAPause repeats the chart's matchConditions, which OLM cannot set. It relies on the API server's sorting of keys.
func atMostAPause(before, after []byte) bool {
	var a, b struct {
		Spec map[string]json.RawMessage `json:"spec"`
	}
	if json.Unmarshal(before, &a) != nil || json.Unmarshal(after, &b) != nil {
		return false
	}
	if string(b.Spec["paused"]) == "true" {
		delete(a.Spec, "paused")
		delete(b.Spec, "paused")
	}
	return maps.EqualFunc(a.Spec, b.Spec, func(x, y json.RawMessage) bool { return bytes.Equal(x, y) })
}

// inspection is what a valid resource needs of its author, and what the author should know.
type inspection struct {
	needs    iter.Seq[right]
	warnings []string
}

func (v *Validator) inspect(req admission.Request) (found inspection, err error) {
	switch req.Kind.Kind {
	case v1alpha1.KindJavaAgent:
		var agent v1alpha1.JavaAgent
		if err := v1alpha1.DecodeStrict(req.Object.Raw, &agent); err != nil {
			return found, err
		}
		agent.Namespace, found.needs = req.Namespace, agentRights(&agent)
		if confined := v.Publishers.Check(&agent); confined != nil {
			found.warnings = []string{"remora: " + confined.Error()}
		}
		for _, namespace := range plan.ListedNamespaces(&agent) {
			if len(agent.Spec.Rules) > 0 && (namespace == v.Namespace || plan.IsSystemNamespace(namespace)) {
				found.warnings = append(found.warnings, "remora: rules match no pod in namespace "+namespace+", which is the operator's or the platform's. Annotations work there.")
			}
		}
		return found, plan.ValidateAgent(&agent)
	case v1alpha1.KindAgentCarrier:
		var carrier v1alpha1.AgentCarrier
		if err := v1alpha1.DecodeStrict(req.Object.Raw, &carrier); err != nil {
			return found, err
		}
		rights := targetRights(req.Namespace, carrier.Spec.Agent, carrier.Spec.CarrierOptions)
		if previous := carrier.Spec.Previous; previous != nil {
			rights = append(rights, targetRights(req.Namespace, previous.Agent, v1alpha1.CarrierOptions{})...)
		}
		found.needs = slices.Values(rights)
		return found, plan.ValidateCarrier(&carrier)
	case v1alpha1.KindTracingInstance:
		var instance v1alpha1.TracingInstance
		if err := v1alpha1.DecodeStrict(req.Object.Raw, &instance); err != nil {
			return found, err
		}
		found.needs = slices.Values(tracingRights(req.Namespace, &instance))
		return found, tracing.ValidateInstance(&instance.Spec)
	}
	return found, fmt.Errorf("kind %s is not Remora's", req.Kind.Kind)
}
