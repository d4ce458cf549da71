package helmctl

import (
	"bytes"
	"slices"
	"strings"

	helmclient "github.com/operator-framework/helm-operator-plugins/pkg/client"
	"helm.sh/helm/v3/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	"remora.dev/remora/internal/reason"
)

// ownership stops a release before it touches an object of someone else's. It stands in for Helm's own check,
// which covers neither repairs nor objects that were replaced after the install.
type ownership struct {
	*run

	kube kube.Interface
	// passed spares a second look at an object that both the old and the new manifest have.
	passed map[string]bool
	clash  error
}

func (r *run) ownership(helm helmclient.ActionInterface) *ownership {
	return &ownership{run: r, kube: helm.Config().KubeClient, passed: map[string]bool{}}
}

// Run checks a rendered manifest, as a Helm post-renderer.
func (o *ownership) Run(manifest *bytes.Buffer) (*bytes.Buffer, error) {
	return manifest, o.check(manifest.String())
}

// explain returns the clash behind err, since Helm flattens a post-renderer's error to text.
func (o *ownership) explain(err error) error {
	if o.clash != nil {
		return o.clash
	}
	return err
}

func (o *ownership) check(manifest string) error {
	infos, err := o.kube.Build(strings.NewReader(manifest), false)
	if err != nil {
		return err
	}
	for _, info := range infos {
		name := info.Mapping.GroupVersionKind.Kind + "/" + info.Name
		if o.passed[name] {
			continue
		}
		foreign, err := o.isForeign(info)
		if err != nil {
			return err
		}
		if foreign {
			o.clash = reason.Clash.With("%s in namespace %s is not Remora's", name, info.Namespace)
			return o.clash
		}
		o.passed[name] = true
	}
	return nil
}

func (o *ownership) isForeign(info *resource.Info) (bool, error) {
	existing, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	object, err := meta.Accessor(existing)
	if err != nil {
		return false, err
	}
	// The owner's UID may differ: it changes when a backup is restored.
	owned := slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return isOurs(ref, o.owner.GetObjectKind().GroupVersionKind().Kind) && ref.Name == o.owner.GetName()
	})
	return !owned && object.GetAnnotations()["meta.helm.sh/release-name"] != o.name, nil
}
