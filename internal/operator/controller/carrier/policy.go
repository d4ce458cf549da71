package carrier

import (
	"context"
	_ "embed" // for the policy
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

//go:embed policy.yaml
var policyYAML string

// policyPeriod is how soon a policy that was edited or deleted is put back.
const policyPeriod = time.Minute

// accountPolicy keeps the ValidatingAdmissionPolicy that guards attachers' ServiceAccounts. The operator makes it,
// because an OLM bundle cannot hold one. The AgentCarrier CRD owns it, so it lasts as long as any attacher can.
type accountPolicy struct {
	client client.Client
	live   client.Reader

	mu     sync.Mutex
	stored bool
}

// Start keeps the policy until ctx ends.
func (p *accountPolicy) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := p.store(ctx, true); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot keep the admission policy for attachers")
		}
	}, policyPeriod)
	return nil
}

// require returns a problem unless the policy was stored at the last try, or can be now.
func (p *accountPolicy) require(ctx context.Context) error { return p.store(ctx, false) }

func (p *accountPolicy) store(ctx context.Context, again bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stored && !again {
		return nil
	}
	err := p.apply(ctx)
	if p.stored = err == nil; err != nil {
		return reason.AttacherUnprotected.With("%v", err)
	}
	return nil
}

func (p *accountPolicy) apply(ctx context.Context) error {
	kind := metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}
	crd := &metav1.PartialObjectMetadata{TypeMeta: kind}
	if err := p.live.Get(ctx, client.ObjectKey{Name: "agentcarriers." + v1alpha1.GroupVersion.Group}, crd); err != nil {
		return err
	}
	for document := range strings.SplitSeq(policyYAML, "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			return err
		}
		object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: kind.APIVersion, Kind: kind.Kind, Name: crd.Name, UID: crd.UID}})
		if err := p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("remora"), client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}
