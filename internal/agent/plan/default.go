package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
)

// DefaultOf reads a namespace's default agent from its carriers: the newest copy of the operator's record. Until one
// has a copy, it is the oldest carrier, as the record will say for those that are older than records.
func DefaultOf(carriers []v1alpha1.AgentCarrier) *v1alpha1.DefaultAgent {
	if newest := newestCopy(carriers); newest != nil {
		return newest
	}
	return oldest(offersOf(carriers, nil))
}

// NextDefault decides a namespace's default agent, given the recorded one, if any, its carriers, and the JavaAgents that
// target it. Once there is a default, only spec.default moves it. It returns nil if nothing is on offer.
func NextDefault(recorded *v1alpha1.DefaultAgent, carriers []v1alpha1.AgentCarrier, agents []*v1alpha1.JavaAgent) *v1alpha1.DefaultAgent {
	offers := offersOf(carriers, agents)
	if recorded == nil && (newestCopy(carriers) != nil || slices.ContainsFunc(carriers, predatesRecords)) {
		recorded = DefaultOf(carriers)
	}
	claims := slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return !o.claims })
	switch {
	case recorded == nil && len(claims) == 0:
		return oldest(offers)
	case recorded == nil:
		return oldest(claims)
	case len(claims) == 0 || slices.ContainsFunc(claims, func(o offer) bool { return o.is(recorded) }):
		return recorded
	}
	next := oldest(claims)
	next.Serial = recorded.Serial + 1
	return next
}

func predatesRecords(carrier v1alpha1.AgentCarrier) bool {
	return carrier.Status.ObservedGeneration > 0 && meta.FindStatusCondition(carrier.Status.Conditions, v1alpha1.ConditionDefaultRecorded) == nil
}

func newestCopy(carriers []v1alpha1.AgentCarrier) (newest *v1alpha1.DefaultAgent) {
	for i := range carriers {
		if copied := carriers[i].Status.Default; copied != nil && (newest == nil || copied.Serial > newest.Serial) {
			newest = copied
		}
	}
	return newest
}

// offer is an agent that a namespace has, or is about to get. Its age is its JavaAgent's, where that is known.
type offer struct {
	metav1.Object

	home   string
	claims bool
}

func (o offer) is(agent *v1alpha1.DefaultAgent) bool {
	return o.GetName() == agent.Name && o.home == agent.Namespace
}

// offersOf passes over a JavaAgent whose name another's carrier has taken.
func offersOf(carriers []v1alpha1.AgentCarrier, agents []*v1alpha1.JavaAgent) []offer {
	var offers []offer
	for i := range carriers {
		if carrier := &carriers[i]; carrier.DeletionTimestamp == nil {
			offers = append(offers, offer{Object: carrier, home: carrier.Labels[v1alpha1.LabelAgentNamespace]})
		}
	}
	for _, agent := range agents {
		own := offer{Object: agent, home: agent.Namespace, claims: agent.Spec.Default}
		if i := slices.IndexFunc(offers, func(o offer) bool { return o.GetName() == agent.Name }); i < 0 {
			offers = append(offers, own)
		} else if offers[i].home == agent.Namespace {
			offers[i] = own
		}
	}
	return offers
}

func oldest(offers []offer) *v1alpha1.DefaultAgent {
	if len(offers) == 0 {
		return nil
	}
	first := slices.MinFunc(offers, byAge)
	return &v1alpha1.DefaultAgent{Name: first.GetName(), Namespace: first.home}
}
