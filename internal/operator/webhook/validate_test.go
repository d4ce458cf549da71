package webhook

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"remora.dev/remora/api/v1alpha1"
)

// reviewer grants the rights that it lists, as describe words them.
type reviewer struct {
	client.Client

	rights []string
}

func (r reviewer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	review := object.(*authorizationv1.SubjectAccessReview)
	review.Status.Allowed = slices.Contains(r.rights, describe(*review.Spec.ResourceAttributes))
	return nil
}

func TestAJavaAgentNeedsAValidSpecAndItsAuthorsRights(t *testing.T) {
	const agent = "agent: {image: probe}"
	validator := &Validator{Client: reviewer{rights: []string{"create pods/exec in namespace ops", "create pods/exec in namespace shop"}}}
	for name, test := range map[string]struct{ before, spec, refusal, warning string }{
		"its own namespace":    {spec: agent},
		"not from a publisher": {spec: agent + ", targetNamespaces: [shop]", warning: "publisher"},
		"another's namespace":  {spec: agent + ", targetNamespaces: [shop, bank]", refusal: "dev may not create pods/exec in namespace bank"},
		"a selector":           {spec: agent + ", namespaceSelector: {}", refusal: "in all namespaces"},
		"a Secret":             {spec: agent + ", server: {url: 'http://a', credentialsSecretRef: {name: key}}", refusal: "may not get secrets key"},
		"a typo":               {spec: "agent: {image: probe, prot: 1}", refusal: `unknown field "spec.agent.prot"`},
		"a bad value":          {spec: "agent: {image: probe, path: a.jar}", refusal: "not absolute"},
		"a pause":              {before: "agent: {prot: 1}", spec: "agent: {prot: 1}, paused: true"},
		"a resume":             {before: "agent: {prot: 1}, paused: true", spec: "agent: {prot: 1}", refusal: "unknown field"},
	} {
		t.Run(name, func(t *testing.T) {
			withSpec := func(spec string) []byte {
				text, err := yaml.YAMLToJSON([]byte("{metadata: {name: probe}, spec: {" + spec + "}}"))
				require.NoError(t, err)
				return text
			}
			var request admission.Request
			request.Kind.Kind, request.Namespace, request.UserInfo.Username = v1alpha1.KindJavaAgent, "ops", "dev"
			if request.Object.Raw = withSpec(test.spec); test.before != "" {
				request.OldObject.Raw = withSpec(test.before)
			}
			response := validator.Handle(t.Context(), request)
			assert.Equal(t, test.refusal == "", response.Allowed, response.Result.Message)
			assert.Contains(t, response.Result.Message, test.refusal)
			assert.Equal(t, test.warning == "", response.Warnings == nil)
			assert.Contains(t, strings.Join(response.Warnings, ""), test.warning)
		})
	}
}
