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
	// From is the object whose inject-agent annotation counts, or else a rule. Its Kind is empty if there is none.
	From Source
	// Default asks for the namespace's default agent. Agents asks by name.
	Default bool
	Agents  []string

	TLS        bool
	Mode       Mode
	Containers []string
	OptionsVar string
	MainClass  string
	Port       int32
	Properties map[string]string
	Resume     string
	// Canary asks for the newest revision, ahead of a rollout's steps.
	Canary bool
	// Restart says whether a rollout may evict the pod, and Ephemeral whether the attacher may add an ephemeral container.
	Restart, Ephemeral Consent

	// crashBytes is read only by ReadCrashFiles.
	crashBytes int64
}

// Consent says whether Remora may do something to a pod that cannot be undone. With auto, or no value, Remora decides.
type Consent string

// The values of the restart and ephemeral-container annotations.
const (
	ConsentAuto  Consent = "auto"
	ConsentAllow Consent = "allow"
	ConsentNever Consent = "never"
)

// Wanted reports whether the pod asks for any agent.
func (r Request) Wanted() bool { return r.Default || len(r.Agents) > 0 }

// Blanket reports whether the request comes from the namespace or a rule, and so reaches pods with no JVM.
func (r Request) Blanket() bool { return r.From.Kind == KindNamespace || r.From.Kind == KindRule }

// Cause identifies the change behind the request. The operator and the attacher derive one trace from it.
func (r Request) Cause() string {
	return string(r.From.UID) + "/" + r.From.Annotations[v1alpha1.AnnotationInjectAgent]
}

// Anyone who may annotate a workload writes these values, and every pod's admission pays for reading them.
const (
	maxValueBytes      = 4 << 10
	maxPropertiesBytes = 64 << 10
	maxProperties      = 1000
	maxContainers      = 32
)

// MaxAgents bounds the init containers and the volumes that one pod can get.
const MaxAgents = 16

// reader parses one annotation.
type reader struct {
	annotation string
	maxBytes   int
	read       func(r *Request, value string) error
}

// readers holds the annotations that ask for an agent. The first decides whether the others are read.
var readers = []reader{
	{v1alpha1.AnnotationInjectAgent, maxValueBytes, readAgents},
	{v1alpha1.AnnotationInjectTLSCert, maxValueBytes, readTLS},
	{v1alpha1.AnnotationAttachMode, maxValueBytes, readMode},
	containersReader,
	{v1alpha1.AnnotationJavaOptionsVar, maxValueBytes, readOptionsVar},
	{v1alpha1.AnnotationPort, maxValueBytes, readPort},
	{v1alpha1.AnnotationProperties, maxPropertiesBytes, readProperties},
	{v1alpha1.AnnotationMainClass, maxValueBytes, func(r *Request, value string) error { r.MainClass = value; return nil }},
	{v1alpha1.AnnotationResume, maxValueBytes, func(r *Request, value string) error { r.Resume = value; return nil }},
	{v1alpha1.AnnotationRevision, maxValueBytes, readRevision},
	restartReader,
	{v1alpha1.AnnotationEphemeralContainer, maxValueBytes, readEphemeral},
}

var (
	containersReader = reader{v1alpha1.AnnotationContainers, maxValueBytes, readContainers}
	restartReader    = reader{v1alpha1.AnnotationRestart, maxValueBytes, readRestart}
	trustReader      = reader{v1alpha1.AnnotationTrustAgents, maxValueBytes, readTrust}
)

// nearest parses the annotation's nearest value, if it has one.
func (a reader) nearest(chain Chain, into *Request) *reason.Problem {
	value, from, found := chain.Nearest(a.annotation)
	var err error
	if len(value) > a.maxBytes {
		err = fmt.Errorf("it is over the limit of %d KiB", a.maxBytes>>10)
	} else if found {
		err = a.read(into, strings.TrimSpace(value))
	}
	if err != nil {
		return reason.BadAnnotation.With("%s on %s: %v", a.annotation, from, err)
	}
	return nil
}

// Read parses the nearest value of each annotation. With a problem, the Request holds what was read before it.
func Read(chain Chain) (Request, *reason.Problem) {
	r := Request{Mode: ModeAuto}
	_, r.From, _ = chain.Nearest(v1alpha1.AnnotationInjectAgent)
	for _, reader := range readers {
		if problem := reader.nearest(chain, &r); problem != nil {
			return r, problem
		}
		if !r.Wanted() {
			break
		}
	}
	return r, nil
}

// ReadRestart reads the restart annotation, also of a pod that asks for nothing. A value that is bad counts as never.
func ReadRestart(chain Chain) Consent {
	r := Request{Restart: ConsentAuto}
	if restartReader.nearest(chain, &r) != nil {
		return ConsentNever
	}
	return r.Restart
}

// Trust is what a server's pod asks for.
type Trust struct {
	// Agents names the JavaAgents whose trust files go to Containers, or if that is empty, to the server's own.
	Agents, Containers []string
}

// ReadTrust is Read for trust-agents. With a problem, the Trust is empty.
func ReadTrust(chain Chain) (Trust, *reason.Problem) {
	var r Request
	problem := trustReader.nearest(chain, &r)
	if problem == nil && len(r.Agents) > 0 {
		problem = containersReader.nearest(chain, &r)
	}
	if problem != nil {
		return Trust{}, problem
	}
	return Trust{Agents: r.Agents, Containers: r.Containers}, nil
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
	seen := map[string]bool{"": true}
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); !seen[entry] {
			seen[entry] = true
			list = append(list, entry)
		}
	}
	return list
}

func parseBool(value string) (result, ok bool) {
	result = strings.EqualFold(value, "true")
	return result, result || strings.EqualFold(value, "false")
}

func limitedList(value, of string, limit int) ([]string, error) {
	list := List(value)
	if len(list) > limit {
		return nil, fmt.Errorf("it names %d %s, and the limit is %d", len(list), of, limit)
	}
	return list, nil
}

func readAgents(r *Request, value string) (err error) {
	var isBool bool
	if r.Default, isBool = parseBool(value); isBool {
		return nil
	}
	if r.Agents, err = limitedList(value, "agents", MaxAgents); err == nil && len(r.Agents) == 0 {
		return errors.New("it is empty; use true, false or agent names")
	}
	return err
}

func readTrust(r *Request, value string) (err error) {
	if !strings.EqualFold(value, "false") {
		r.Agents, err = limitedList(value, "agents", MaxAgents)
	}
	return err
}

func readTLS(r *Request, value string) error {
	var ok bool
	if r.TLS, ok = parseBool(value); !ok {
		return fmt.Errorf("%.80q is not true or false", value)
	}
	return nil
}

func readMode(r *Request, value string) error {
	mode := Mode(strings.ToLower(value))
	if !slices.Contains([]Mode{ModeAuto, ModeStartup, ModeLive, ModeMount}, mode) {
		return fmt.Errorf("%.80q is not auto, startup, live or mount", value)
	}
	r.Mode = mode
	return nil
}

func readRevision(r *Request, value string) error {
	if r.Canary = strings.EqualFold(value, "latest"); !r.Canary && !strings.EqualFold(value, "auto") {
		return fmt.Errorf("%.80q is not latest or auto", value)
	}
	return nil
}

func readRestart(r *Request, value string) (err error) {
	r.Restart, err = parseConsent(value)
	return err
}

func readEphemeral(r *Request, value string) (err error) {
	r.Ephemeral, err = parseConsent(value)
	return err
}

func parseConsent(value string) (Consent, error) {
	consent := Consent(strings.ToLower(value))
	if !slices.Contains([]Consent{ConsentAuto, ConsentAllow, ConsentNever}, consent) {
		return "", fmt.Errorf("%.80q is not never, allow or auto", value)
	}
	return consent, nil
}

func readContainers(r *Request, value string) (err error) {
	r.Containers, err = limitedList(value, "containers", maxContainers)
	return err
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

func readOptionsVar(r *Request, value string) error {
	if value != "" && !variableName.MatchString(value) {
		return fmt.Errorf("%.80q is not the name of an environment variable", value)
	}
	r.OptionsVar = value
	return nil
}

func readPort(r *Request, value string) error {
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil || port == 0 {
		return fmt.Errorf("%.80q is not a port from 1 to 65535", value)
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
		if r.Properties[key] = strings.TrimSpace(value); len(r.Properties) > maxProperties {
			return fmt.Errorf("it has over %d properties", maxProperties)
		}
	}
	return nil
}
