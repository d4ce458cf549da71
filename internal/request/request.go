package request

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// Mode says when an agent is loaded.
type Mode string

// The values of the attach-mode annotation.
const (
	ModeAuto    Mode = "auto"
	ModeStartup Mode = "startup"
	ModeLive    Mode = "live"
	ModeMount   Mode = "mount"
)

// Request is what a pod asks for.
type Request struct {
	// From is the object whose inject-agent annotation counts. Its Kind is empty if there is none.
	From Source
	// Oldest asks for the namespace's oldest agent. Agents asks by name.
	Oldest bool
	Agents []string

	TLS        bool
	Mode       Mode
	Containers []string
	OptionsVar string
	MainClass  string
	Port       int32
	Properties map[string]string
	Resume     string
}

// Wanted reports whether the pod asks for any agent.
func (r Request) Wanted() bool { return r.Oldest || len(r.Agents) > 0 }

// NamespaceWide reports whether the request comes from the namespace, and so reaches pods with no JVM.
func (r Request) NamespaceWide() bool { return r.From.Kind == KindNamespace }

// Cause identifies the change behind the request. The operator and the attacher derive one trace from it.
func (r Request) Cause() string {
	return string(r.From.UID) + "/" + r.From.Annotations[v1alpha1.AnnotationInjectAgent]
}

// readers holds one parser for each annotation. The first decides whether the others are read.
var readers = []struct {
	annotation string
	read       func(r *Request, value string) error
}{
	{v1alpha1.AnnotationInjectAgent, readAgents},
	{v1alpha1.AnnotationInjectTLSCert, readTLS},
	{v1alpha1.AnnotationAttachMode, readMode},
	{v1alpha1.AnnotationContainers, readContainers},
	{v1alpha1.AnnotationJavaOptionsVar, readOptionsVar},
	{v1alpha1.AnnotationPort, readPort},
	{v1alpha1.AnnotationProperties, readProperties},
	{v1alpha1.AnnotationMainClass, func(r *Request, value string) error { r.MainClass = value; return nil }},
	{v1alpha1.AnnotationResume, func(r *Request, value string) error { r.Resume = value; return nil }},
}

// Read parses the nearest value of each annotation. With a problem, the Request holds what was read before it.
func Read(chain Chain) (Request, *reason.Problem) {
	r := Request{Mode: ModeAuto}
	_, r.From, _ = chain.Nearest(v1alpha1.AnnotationInjectAgent)
	for _, reader := range readers {
		if value, from, found := chain.Nearest(reader.annotation); found {
			if err := reader.read(&r, strings.TrimSpace(value)); err != nil {
				return r, reason.BadAnnotation.With("%s on %s: %v", reader.annotation, from, err)
			}
		}
		if !r.Wanted() {
			break
		}
	}
	return r, nil
}

// Misspelt returns a problem for each annotation of source that looks like Remora's and is not.
func Misspelt(source Source) []*reason.Problem {
	known := []string{v1alpha1.AnnotationTrustAgents}
	for _, reader := range readers {
		known = append(known, reader.annotation)
	}
	var problems []*reason.Problem
	for key := range Own(source.Annotations) {
		if !slices.Contains(known, key) {
			problems = append(problems, reason.UnknownAnnotation.With("%s on %s is none of %s", key, source, strings.Join(known, ", ")))
		}
	}
	slices.SortFunc(problems, func(a, b *reason.Problem) int { return strings.Compare(a.Detail, b.Detail) })
	return problems
}

// Own returns the remora.dev annotations among these, or nil.
func Own(annotations map[string]string) map[string]string {
	var own map[string]string
	for key, value := range annotations {
		if strings.HasPrefix(key, v1alpha1.AnnotationPrefix) {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = value
		}
	}
	return own
}

// List splits a comma-separated list, dropping space, empty entries and repeats.
func List(text string) []string {
	var list []string
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry != "" && !slices.Contains(list, entry) {
			list = append(list, entry)
		}
	}
	return list
}

func parseBool(value string) (result, ok bool) {
	result = strings.EqualFold(value, "true")
	return result, result || strings.EqualFold(value, "false")
}

// maxAgents bounds the init containers that one pod can get.
const maxAgents = 16

func readAgents(r *Request, value string) error {
	if oldest, ok := parseBool(value); ok {
		r.Oldest = oldest
		return nil
	}
	agents := List(value)
	switch {
	case len(agents) == 0:
		return errors.New("it is empty; use true, false or agent names")
	case len(agents) > maxAgents:
		return fmt.Errorf("it names %d agents, and the limit is %d", len(agents), maxAgents)
	}
	r.Agents = agents
	return nil
}

func readTLS(r *Request, value string) error {
	var ok bool
	if r.TLS, ok = parseBool(value); !ok {
		return fmt.Errorf("%q is not true or false", value)
	}
	return nil
}

func readMode(r *Request, value string) error {
	mode := Mode(strings.ToLower(value))
	if !slices.Contains([]Mode{ModeAuto, ModeStartup, ModeLive, ModeMount}, mode) {
		return fmt.Errorf("%q is not auto, startup, live or mount", value)
	}
	r.Mode = mode
	return nil
}

func readContainers(r *Request, value string) error {
	r.Containers = List(value)
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

func readOptionsVar(r *Request, value string) error {
	if value != "" && !variableName.MatchString(value) {
		return fmt.Errorf("%q is not the name of an environment variable", value)
	}
	r.OptionsVar = value
	return nil
}

func readPort(r *Request, value string) error {
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil || port == 0 {
		return fmt.Errorf("%q is not a port from 1 to 65535", value)
	}
	r.Port = int32(port)
	return nil
}

func readProperties(r *Request, text string) error {
	r.Properties = map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, value, ok := strings.Cut(line, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			// The line itself stays out of the message: it may be half of a credential.
			return fmt.Errorf("line %d is not key=value", i+1)
		}
		r.Properties[key] = strings.TrimSpace(value)
	}
	return nil
}
