package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
)

type key struct{ kind, namespace, name string }

// source is a namespace, a workload or a pod of the input.
type source struct {
	Object

	metadata *metav1.ObjectMeta
	// pod and podJSON are nil for a namespace, and for an owner with no template.
	pod     *corev1.Pod
	podJSON []byte
	// jobAnnotations are those of a CronJob's job template.
	jobAnnotations map[string]string
}

// cluster stands in for the API server.
type cluster struct {
	images images.Set
	// sources is in the order of the input. Of two with one name, index has the later.
	sources []*source
	index   map[key]*source
	agents  []v1alpha1.JavaAgent
	// offers holds, for each of agents, what its targets get.
	offers     []v1alpha1.AgentCarrierSpec
	standalone []v1alpha1.AgentCarrier
	// ranges is by namespace.
	ranges map[string][]corev1.LimitRange
	notes  []string
}

func newCluster(objects []Object, mirrors images.Set) (*cluster, error) {
	c := &cluster{images: mirrors, index: map[key]*source{}, ranges: map[string][]corev1.LimitRange{}}
	for i, object := range objects {
		// With no timestamps, the order of the input tells which agent is the oldest.
		if err := c.add(object, metav1.NewTime(time.Now().Add(time.Duration(i)*time.Second))); err != nil {
			return nil, fmt.Errorf("%s (%s): %w", object.where, object.Kind, err)
		}
	}
	for i := range c.agents {
		image, serverVersion, err := c.image(&c.agents[i])
		if err != nil {
			return nil, fmt.Errorf("JavaAgent %s: %w", c.agents[i].Name, err)
		}
		offer := plan.CarrierSpec(&c.agents[i], image)
		offer.Revision.Name = plan.AgentRevisionName(&c.agents[i], image, serverVersion, "")
		c.offers = append(c.offers, offer)
	}
	return c, nil
}

func (c *cluster) add(object Object, created metav1.Time) error {
	complete := func(metadata *metav1.ObjectMeta) {
		metadata.Namespace = cmp.Or(metadata.Namespace, metav1.NamespaceDefault)
		metadata.CreationTimestamp = cmp.Or(metadata.CreationTimestamp, created)
	}
	resource, isWorkload := request.Workloads[object.Kind]
	ours := object.APIVersion == v1alpha1.GroupVersion.String()
	switch {
	case ours && object.Kind == v1alpha1.KindJavaAgent:
		var agent v1alpha1.JavaAgent
		if err := v1alpha1.DecodeStrict(object.raw, &agent); err != nil {
			return err
		}
		complete(&agent.ObjectMeta)
		c.agents = append(slices.DeleteFunc(c.agents, func(a v1alpha1.JavaAgent) bool { return a.Namespace == agent.Namespace && a.Name == agent.Name }), agent)
		return plan.ValidateAgent(&agent)
	case ours && object.Kind == v1alpha1.KindAgentCarrier:
		var carrier v1alpha1.AgentCarrier
		if err := v1alpha1.DecodeStrict(object.raw, &carrier); err != nil {
			return err
		}
		complete(&carrier.ObjectMeta)
		c.standalone = append(c.standalone, carrier)
		return plan.ValidateCarrier(&carrier)
	case strings.HasPrefix(object.APIVersion, v1alpha1.GroupVersion.Group) && (!ours || (object.Kind != v1alpha1.KindTracingInstance && object.Kind != v1alpha1.KindJVMReport)):
		return fmt.Errorf("%s has no such kind; a JavaAgent is in %s", object.APIVersion, v1alpha1.GroupVersion)
	case isWorkload && object.APIVersion == resource.GroupVersion().String(),
		object.APIVersion == "v1" && (object.Kind == request.KindPod || object.Kind == request.KindNamespace):
		return c.addSource(object)
	case object.APIVersion == "v1" && object.Kind == "LimitRange":
		var limits corev1.LimitRange
		err := decode(object.raw, &limits)
		complete(&limits.ObjectMeta)
		c.ranges[limits.Namespace] = append(c.ranges[limits.Namespace], limits)
		return err
	case isWorkload && !strings.Contains(object.APIVersion, "."):
		return fmt.Errorf("its apiVersion is %s, and Kubernetes serves %s", object.APIVersion, resource.GroupVersion())
	case !strings.Contains(object.APIVersion, "."):
		return miscased(object.Kind)
	}
	return nil
}

// miscased refuses a built-in kind that we would read but for its letter case, rather than pass it over as another kind.
func miscased(kind string) error {
	for _, known := range request.SourceKinds() {
		if kind != known && strings.EqualFold(kind, known) {
			return fmt.Errorf("the kind is spelt %s", known)
		}
	}
	return nil
}

func (c *cluster) addSource(object Object) error {
	var head struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			JobTemplate metav1.PartialObjectMetadata `json:"jobTemplate"`
			Template    *struct{}                    `json:"template"`
		} `json:"spec"`
	}
	if err := decode(object.raw, &head); err != nil {
		return err
	}
	s := &source{Object: object, metadata: &head.Metadata, jobAnnotations: head.Spec.JobTemplate.Annotations}
	name := cmp.Or(s.metadata.Name, s.metadata.GenerateName)
	if name == "" {
		return errors.New("it has no metadata.name")
	}
	switch s.metadata.Namespace = cmp.Or(s.metadata.Namespace, metav1.NamespaceDefault); {
	case object.Kind == request.KindNamespace:
		s.metadata.Namespace = ""
	case request.Optional(object.Kind) && head.Spec.Template == nil:
		c.notes = append(c.notes, fmt.Sprintf("%s/%s: it has no spec.template, so no pod is shown for it", strings.ToLower(object.Kind), name))
	default:
		var err error
		if s.podJSON, err = podOf(object, s.metadata); err != nil {
			return err
		}
		if s.pod, err = parsePod(s.podJSON); err != nil {
			return err
		}
	}
	c.sources = append(c.sources, s)
	c.index[key{object.Kind, s.metadata.Namespace, name}] = s
	return nil
}

// image follows the server if the input has it.
func (c *cluster) image(agent *v1alpha1.JavaAgent) (image, serverVersion string, err error) {
	ref := agent.Spec.Server.WorkloadRef
	var server []corev1.Container
	if ref != nil {
		if s := c.index[key{cmp.Or(ref.Kind, request.KindDeployment), agent.Namespace, ref.Name}]; s != nil {
			server = s.pod.Spec.Containers
		}
	}
	image, serverVersion, err = plan.CarrierImage(agent, server, c.images)
	if err != nil && ref != nil && server == nil {
		alone := agent.DeepCopy()
		alone.Spec.Server.WorkloadRef = nil
		if image, _, err = plan.CarrierImage(alone, nil, c.images); err == nil {
			c.notes = append(c.notes, fmt.Sprintf("JavaAgent %s: its server %s is not in the input, so the image is %s", agent.Name, ref.Name, image))
		}
	}
	return image, serverVersion, err
}

func (c *cluster) lookup(_ context.Context, kind, namespace, name string) (metav1.Object, error) {
	if s := c.index[key{kind, namespace, name}]; s != nil {
		return s.metadata, nil
	}
	return nil, nil
}

// carriers returns what the operator would make in a namespace, each taken as checked.
func (c *cluster) carriers(namespace string) ([]v1alpha1.AgentCarrier, error) {
	labels := map[string]string{corev1.LabelMetadataName: namespace}
	if s := c.index[key{request.KindNamespace, "", namespace}]; s != nil {
		maps.Copy(labels, s.metadata.Labels)
	}
	carriers := slices.DeleteFunc(slices.Clone(c.standalone), func(carrier v1alpha1.AgentCarrier) bool { return carrier.Namespace != namespace })
	var offered []*v1alpha1.JavaAgent
	for i := range c.agents {
		agent := &c.agents[i]
		targeted, err := plan.TargetsNamespace(agent, namespace, labels)
		if err != nil {
			return nil, err
		}
		if targeted && !slices.ContainsFunc(carriers, func(carrier v1alpha1.AgentCarrier) bool { return carrier.Name == agent.Name }) {
			offered = append(offered, agent)
			metadata := metav1.ObjectMeta{
				Namespace: namespace, Name: agent.Name, CreationTimestamp: agent.CreationTimestamp,
				Labels: map[string]string{v1alpha1.LabelAgentNamespace: agent.Namespace},
			}
			carriers = append(carriers, v1alpha1.AgentCarrier{ObjectMeta: metadata, Spec: c.offers[i]})
		}
	}
	preferred := plan.NextDefault(nil, carriers, offered)
	for i := range carriers {
		carriers[i].Status.Default = preferred
		checked, err := plan.Wanted(&carriers[i].Spec, c.images)
		if err != nil {
			return nil, err
		}
		if carriers[i].Status.Checked = &checked; carriers[i].Spec.Delivery == v1alpha1.DeliveryImageVolume {
			checked.Root, checked.ImageVolumes = cmp.Or(checked.Dir, path.Dir(checked.Path)), &v1alpha1.ImageVolumeCheck{}
			checked.JAR = strings.TrimPrefix(strings.TrimPrefix(checked.Path, checked.Root), "/")
		}
	}
	return carriers, nil
}

func (c *cluster) agentsIn(namespace string) []v1alpha1.JavaAgent {
	return slices.DeleteFunc(slices.Clone(c.agents), func(agent v1alpha1.JavaAgent) bool { return agent.Namespace != namespace })
}
