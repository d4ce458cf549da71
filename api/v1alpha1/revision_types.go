package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Revision is what a target namespace knows of one state of an agent.
type Revision struct {
	// Name is the revision's name, which pods and halts repeat.
	Name string `json:"name,omitempty"`
	// Text is a digest of the text that it took from ConfigMaps.
	Text string `json:"text,omitempty"`
	// Images maps each image that is named by a tag to its digest for all targets.
	Images map[string]string `json:"images,omitempty"`
}

// Snapshot is a JavaAgent's record of its revision. The text lies in a ConfigMap, which counts only if it matches.
type Snapshot struct {
	// Spec is a digest of the preset's name, spec.agent and the server.
	Spec string `json:"spec,omitempty"`
	// Text is a digest of the text that was taken from ConfigMaps.
	Text string `json:"text,omitempty"`
	// Refresh is the value of spec.agent.refresh for which the tags were resolved.
	Refresh string `json:"refresh,omitempty"`
	// Tags are the images that are named by a tag.
	Tags []Tag `json:"tags,omitempty"`
}

// Tag is an image's tag, as it was resolved beside the JavaAgent.
type Tag struct {
	// Image is the image as it was named.
	Image string `json:"image"`
	// Pinned is the image by the digest that all targets get. While it is empty, each resolves the tag itself.
	Pinned string `json:"pinned,omitempty"`
	// Late says that targets resolved the tag first. It is then pinned only to a digest that none of them contradicts.
	Late bool `json:"late,omitempty"`
	// Latest is the image by the digest that the tag had when it was last looked up.
	Latest string `json:"latest,omitempty"`
	// Time is when that was.
	Time metav1.Time `json:"time,omitzero"`
	// Unknown says why that failed.
	Unknown string `json:"unknown,omitempty"`
}

// CheckedFile is a file of spec.agent.files that was found in its image.
type CheckedFile struct {
	// Path is its path in the agent's directory.
	Path string `json:"path"`
	// Image is the image as it was named.
	Image string `json:"image"`
	// Pinned is the image by digest.
	Pinned string `json:"pinned"`
	// From is the file's path in the image.
	From string `json:"from"`
	// SHA256 is the file's hex digest.
	SHA256 string `json:"sha256,omitempty"`
	// Size is the file's size in bytes.
	Size int64 `json:"size,omitempty"`
}

// Offered is the spec that pods get: that of the checked revision, so that settings never meet another revision's image.
// The server is always the newest, since its credentials are.
func (c *AgentCarrier) Offered() *AgentCarrierSpec {
	checked := c.Status.Checked
	if checked == nil || checked.Agent == nil {
		return &c.Spec
	}
	spec := c.Spec
	spec.Preset, spec.Agent, spec.Revision = checked.Preset, *checked.Agent, checked.Revision
	return &spec
}

// Is reports whether a pod or a halt with this JAR and this revision has what is checked. Where either revision is unrecorded,
// the JAR decides.
func (c *CheckedCarrier) Is(sha256, revision string) bool {
	return sha256 == c.SHA256 && (revision == "" || c.Revision.Name == "" || revision == c.Revision.Name)
}

// Pins maps each of the agent's images, as it was named, to what pods pull.
func (c *CheckedCarrier) Pins() map[string]string {
	pins := map[string]string{}
	if c != nil {
		pins[c.Image] = c.Pinned
		for _, file := range c.Files {
			pins[file.Image] = file.Pinned
		}
	}
	return pins
}

// Refresh is the value of agent.refresh for which the tags were resolved.
func (c *CheckedCarrier) Refresh() string {
	if c == nil || c.Agent == nil {
		return ""
	}
	return c.Agent.Refresh
}

// With returns the spec with another revision in place of its own, and no previous one.
func (s AgentCarrierSpec) With(other RevisionSpec) AgentCarrierSpec {
	s.Preset, s.Agent, s.Revision, s.Previous, s.Reach = other.Preset, other.Agent, other.Revision, nil, Reach{}
	return s
}

// RevisionSpec returns the spec's own revision.
func (s AgentCarrierSpec) RevisionSpec() RevisionSpec {
	return RevisionSpec{Revision: s.Revision, Preset: s.Preset, Agent: s.Agent}
}

// AllChecked lists the revisions that pods may get.
func (c *AgentCarrier) AllChecked() []*CheckedCarrier {
	return slices.DeleteFunc([]*CheckedCarrier{c.Status.Checked, c.Status.Previous}, func(checked *CheckedCarrier) bool { return checked == nil })
}

// CheckedAs returns the checked revision of this name, or nil.
func (c *AgentCarrier) CheckedAs(revision string) *CheckedCarrier {
	for _, checked := range c.AllChecked() {
		if checked.Revision.Name == revision {
			return checked
		}
	}
	return nil
}

// Offering returns the carrier as it would be with one checked revision alone, or with nil, none. It shares memory with c.
func (c *AgentCarrier) Offering(checked *CheckedCarrier) *AgentCarrier {
	one := *c
	one.Status.Checked, one.Status.Previous = checked, nil
	return &one
}
