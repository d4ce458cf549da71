// Package webhook serves admission: it changes new pods, and checks Remora's resources and their authors.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/attribute"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/agent/admission"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// The paths that the webhook configurations name.
const (
	PodsPath     = "/mutate-pods"
	ValidatePath = "/validate"
)

const (
	// ProbeAnnotation marks the dry-run pod that tests whether the API server reaches this webhook.
	ProbeAnnotation = "probe.remora.dev/webhook"
	// ProbeAnswer is the warning with which the webhook answers it.
	ProbeAnswer = "remora: the pod webhook is reachable"

	// maxReviewBytes is twice the largest object that the API server accepts.
	maxReviewBytes = 6 << 20
)

// Pods is the pod webhook. It admits every pod, whatever goes wrong.
//
// It stands in the way of each pod of the cluster, so it reads a pod's spec only if the pod asks for something.
//
// The API server presents no credentials, so a request may be anyone's. Nothing in one reaches an Event, a span or the
// default log. Package newpods reports refusals, from the pods that were really stored.
type Pods struct {
	// Cache answers nearly everything. Live is asked for an owner that is too new for it.
	Cache, Live client.Reader
	Watched     kube.Watched
	// Namespace is the operator's own, where a server may ask for trust files even if it is not watched.
	Namespace string
	Options   func(context.Context) patch.Options
	// Operator is the operator's own user name.
	Operator  string
	Preflight *Preflight
	Log       logr.Logger
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (p *Pods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := buffers.Get().(*bytes.Buffer)
	defer func() { body.Reset(); buffers.Put(body) }()
	var in review
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReviewBytes))
	if err == nil {
		err = json.Unmarshal(body.Bytes(), &in)
	}
	if err == nil && in.Request.UID == "" {
		err = errors.New("it has no request")
	}
	if err != nil {
		http.Error(w, "the body is no AdmissionReview: "+err.Error(), http.StatusBadRequest)
		return
	}
	timeout, _ := time.ParseDuration(r.URL.Query().Get("timeout")) // A caller that names none gets the default.
	operations, warnings := p.admit(r.Context(), &in.Request, timeout)
	if err := writeAllowed(w, in.Request.UID, operations, warnings); err != nil {
		p.Log.V(1).Info("Cannot answer an admission request", "cause", err.Error())
	}
}

func (p *Pods) admit(ctx context.Context, req *podRequest, timeout time.Duration) ([]patch.Operation, []string) {
	start := time.Now()
	pod := req.pod()
	if _, probe := pod.Annotations[ProbeAnnotation]; probe && req.DryRun {
		return nil, []string{ProbeAnswer}
	}
	if req.DryRun && req.UserInfo.Username == p.Operator {
		return p.admitTrial(ctx, req, pod), nil
	}
	in, err := p.input(ctx, req, pod)
	if err != nil {
		_, span := tracing.Start(ctx, "admit pod")
		tracing.End(span, inGeneral(reason.Of(err)))
		p.Log.V(1).Info("Cannot tell what a pod asks for", "namespace", pod.Namespace, "pod", pod.Name+pod.GenerateName, "cause", err.Error())
		metrics.Admission(metrics.Failed, reason.Of(err).Code, time.Since(start))
		return nil, []string{"remora: " + reason.Of(err).Error()}
	}
	if in == nil {
		return nil, nil
	}

	ctx, span := tracing.Start(ctx, "admit pod", storedNames(in.Chain)...)
	in.Options.TraceID, in.Options.SpanID = tracing.IDs(ctx)
	out := admission.Admit(ctx, *in)
	harms := p.Preflight.harms(ctx, timeout, pod, req.Object.Spec, out, in.Options)
	for harms && (out.ImageVolumes || out.VariableFile) {
		// A policy or the API server may refuse only the newer way of doing things.
		if out.ImageVolumes {
			in.Options.InitContainers = true
		} else {
			in.Options.NoVariableFile = true
		}
		timeout /= 2
		out = admission.Admit(ctx, *in)
		harms = p.Preflight.harms(ctx, timeout, pod, req.Object.Spec, out, in.Options)
	}
	if in.Options.InitContainers {
		out.Warnings = append(out.Warnings, reason.ImageVolumesUnusable.With("this pod would be refused with image volumes, or lose them"))
	}
	if harms {
		// The policy's own words are for those who may read the namespace's Events.
		out.Operations = nil
		out.Problems = append(out.Problems, reason.InjectionRefused.With("the pod would be refused with Remora's changes, for the cause that an Event gives"))
	}

	var first *reason.Problem
	var warnings []string
	for _, problem := range slices.Concat(out.Problems, out.Warnings) {
		warnings = append(warnings, "remora: "+problem.Clipped().Error())
	}
	if len(out.Problems) > 0 {
		first = inGeneral(out.Problems[0])
	}
	if !req.DryRun {
		count(out, time.Since(start))
	}
	tracing.End(span, first)
	return out.Operations, warnings
}

// admitTrial changes the pod of one of the operator's own dry runs, if that asks for it.
func (p *Pods) admitTrial(ctx context.Context, req *podRequest, pod *corev1.Pod) []patch.Operation {
	var asked trial
	if json.Unmarshal([]byte(pod.Annotations[trialAnnotation]), &asked) != nil {
		return nil
	}
	in, err := p.input(ctx, req, pod)
	if in == nil || err != nil {
		return nil
	}
	in.Options.InitContainers, in.Options.NoVariableFile = asked.InitContainers, asked.NoVariableFile
	return admission.Admit(ctx, *in).Operations
}

// inGeneral is a problem without its detail, which may quote the request.
func inGeneral(problem *reason.Problem) *reason.Problem {
	general, _ := reason.Find(problem.Code)
	return general.With("%s", general.Meaning)
}

// storedNames gives a span the namespace and the workload, if they exist.
func storedNames(chain request.Chain) (attributes []attribute.KeyValue) {
	if last := chain[len(chain)-1]; last.Stored && last.Kind == request.KindNamespace {
		attributes = append(attributes, tracing.KeyNamespace.String(last.Name))
	}
	if workload := chain.Workload(); workload.Stored {
		attributes = append(attributes, tracing.KeyWorkload.String(workload.String()))
	}
	return attributes
}

// input returns nil for a pod that asks for nothing.
func (p *Pods) input(ctx context.Context, req *podRequest, pod *corev1.Pod) (*admission.Input, error) {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	if mirror || req.Operation != "CREATE" || req.SubResource != "" || (!p.Watched.Has(pod.Namespace) && pod.Namespace != p.Namespace) {
		return nil, nil
	}
	in, err := ReadInput(ctx, p.Cache, p.Live, p.Watched, pod)
	if in == nil && err == nil && mayBeInjected(req.Object.Spec) {
		// It asks for nothing, but may be a copy of an injected pod.
		in = &admission.Input{Pod: pod, Chain: request.Chain{request.SourceOf(request.KindPod, pod)}}
	}
	if in == nil || err != nil {
		return nil, err
	}
	in.Options = p.Options(ctx)
	in.Options.Images = kube.Images(ctx, p.Cache, p.Live, in.Chain, in.Carriers)
	return in, json.Unmarshal(req.Object.Spec, &pod.Spec)
}

// mayBeInjected looks for Remora's option, and for a variable from a file, without decoding the spec.
func mayBeInjected(spec json.RawMessage) bool {
	return bytes.Contains(spec, []byte(settings.JavaOption(""))) || bytes.Contains(spec, []byte(`"fileKeyRef"`))
}

func count(out admission.Outcome, took time.Duration) {
	// A namespace's annotation and a rule also reach pods that were never meant.
	intended := func(p *reason.Problem) bool {
		if reason.WindowsPod.Is(p) || reason.UnknownContainer.Is(p) {
			return out.Plan.Request.Blanket()
		}
		return slices.Contains([]string{reason.Paused.Code, reason.SystemNamespace.Code, reason.ImageNotInspected.Code, reason.CrashDumpOff.Code}, p.Code)
	}
	switch failure := slices.IndexFunc(out.Problems, func(p *reason.Problem) bool { return !intended(p) }); {
	case failure >= 0:
		metrics.Admission(metrics.Failed, out.Problems[failure].Code, took)
	case len(out.Problems) > 0:
		metrics.Admission(metrics.Skipped, out.Problems[0].Code, took)
	case len(out.Operations) > 0:
		metrics.Admission(metrics.Injected, "", took)
	}
}
