package request

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// KindRule is the Kind of a Request's From if a rule made it.
const KindRule = "Rule"

// machinery holds labels of the pods in which OpenShift deploys and builds. They look bare, and are no app.
var machinery = []string{"openshift.io/deployer-pod-for.name", "openshift.io/build.name"}

// OptedOut returns the object whose inject-agent: "false" keeps all rules from a pod, however far up it is.
func OptedOut(chain Chain) (by Source, found bool) {
	for _, source := range chain {
		if strings.EqualFold(strings.TrimSpace(source.Annotations[v1alpha1.AnnotationInjectAgent]), "false") {
			return source, true
		}
	}
	return Source{}, false
}

// Match returns the first rule whose selector matches the chain's pod, or nil.
func Match(rules []v1alpha1.Rule, chain Chain) *v1alpha1.Rule {
	pod := labels.Set(chain[0].Labels)
	if len(rules) == 0 || chain[0].Kind != KindPod || pod.Has(v1alpha1.LabelComponent) || slices.ContainsFunc(machinery, pod.Has) {
		return nil
	}
	for i := range rules {
		selector, err := metav1.LabelSelectorAsSelector(rules[i].Selector)
		if err != nil {
			// It may have been meant to keep the later rules from this pod.
			return nil
		}
		if selector.Matches(pod) {
			return &rules[i]
		}
	}
	return nil
}

// ReadUnder is Read for the agent of a rule, whose settings stand where no annotation does.
func ReadUnder(rule *v1alpha1.Rule, agent string, chain Chain) (Request, *reason.Problem) {
	r := Request{
		From: Source{Kind: KindRule, Name: rule.Name}, Agents: []string{agent},
		Mode: cmp.Or(Mode(rule.AttachMode), ModeAuto), TLS: rule.TLS, Containers: List(strings.Join(rule.Containers, ",")),
	}
	for _, reader := range readers[1:] {
		if problem := reader.nearest(chain, &r); problem != nil {
			return r, problem
		}
	}
	if len(rule.Properties) > 0 {
		own := r.Properties
		r.Properties = maps.Clone(rule.Properties)
		maps.Copy(r.Properties, own)
	}
	return r, nil
}

// ValidateRules returns a reason.Problem for rules that cannot work.
func ValidateRules(rules []v1alpha1.Rule) error {
	const maxRules = 64
	if len(rules) > maxRules {
		return reason.InvalidSpec.With("there are %d rules, and the limit is %d", len(rules), maxRules)
	}
	for i, rule := range rules {
		mistake := ruleMistake(rule)
		if slices.ContainsFunc(rules[:i], func(earlier v1alpha1.Rule) bool { return earlier.Name == rule.Name }) {
			mistake = "has the name of an earlier rule"
		}
		if mistake != "" {
			return reason.InvalidSpec.With("rules[%d] (%.80q) %s", i, rule.Name, mistake)
		}
	}
	return nil
}

func ruleMistake(rule v1alpha1.Rule) string {
	notALabel := func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }
	_, unnamed := rule.Properties[""]
	switch _, err := metav1.LabelSelectorAsSelector(rule.Selector); {
	case notALabel(rule.Name):
		return "needs a name of lower-case letters, digits and dashes"
	case rule.Selector == nil:
		return "needs a selector; {} matches every pod"
	case err != nil:
		return "has a bad selector: " + err.Error()
	case !slices.Contains([]Mode{"", ModeAuto, ModeStartup, ModeLive, ModeMount}, Mode(rule.AttachMode)):
		return "needs an attachMode of auto, startup, live or mount"
	case len(rule.Containers) > maxContainers || slices.ContainsFunc(rule.Containers, notALabel):
		return "needs at most 32 names of containers"
	case len(rule.Properties) > maxProperties || unnamed:
		return "needs at most 1000 properties, each with a name"
	}
	return ""
}
