// Package webhook serves admission: it changes new pods, and checks Remora's resources and their authors.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/internal/admission"
	"remora.dev/remora/internal/events"
	"remora.dev/remora/internal/kubecache"
	"remora.dev/remora/internal/metrics"
	"remora.dev/remora/internal/patch"
	"remora.dev/remora/internal/reason"
	"remora.dev/remora/internal/request"
	"remora.dev/remora/internal/targets"
	"remora.dev/remora/internal/tracing"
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
	eventTimeout   = 10 * time.Second
)

// Pods is the pod webhook. It admits every pod, whatever goes wrong.
//
// It stands in the way of each pod of the cluster, so it reads a pod's spec only if the pod asks for something.
type Pods struct {
	// Cache answers nearly everything. Live is asked for an owner that is too new for it.
	Cache, Live client.Reader
	Watched     targets.Watched
	// Namespace is the operator's own, where a server may ask for trust files even if it is not watched.
	Namespace string
	Options   patch.Options
	Events    *events.Recorder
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
	operations, warnings := p.admit(r.Context(), &in.Request)
	if err := writeAllowed(w, in.Request.UID, operations, warnings); err != nil {
		p.Log.Error(err, "Cannot answer the API server")
	}
}

func (p *Pods) admit(ctx context.Context, req *podRequest) ([]patch.Operation, []string) {
	start := time.Now()
	pod := req.pod()
	if _, probe := pod.Annotations[ProbeAnnotation]; probe && req.DryRun {
		return nil, []string{ProbeAnswer}
	}
	in, err := p.input(ctx, req, pod)
	if err != nil {
		_, span := tracing.Start(ctx, "admit pod", tracing.KeyNamespace.String(pod.Namespace))
		tracing.End(span, err)
		p.Log.Error(err, "Cannot tell what a pod asks for", "namespace", pod.Namespace, "pod", pod.Name+pod.GenerateName)
		metrics.Admission(metrics.Failed, reason.Of(err).Code, time.Since(start))
		return nil, []string{"remora: " + reason.Of(err).Error()}
	}
	if in == nil {
		return nil, nil
	}

	workload := in.Chain.Workload()
	ctx, span := tracing.Start(ctx, "admit pod", tracing.KeyNamespace.String(pod.Namespace), tracing.KeyWorkload.String(workload.String()))
	in.Options.TraceID, in.Options.SpanID = tracing.IDs(ctx)
	out := admission.Admit(ctx, *in)

	var first *reason.Problem
	var warnings []string
	for _, problem := range out.Problems {
		first = cmp.Or(first, problem)
		warnings = append(warnings, "remora: "+problem.Error())
	}
	if !req.DryRun {
		count(out, time.Since(start))
		// A pod has no UID yet, so its Events can go only to its owner. The author of a bare pod gets the warnings.
		if first != nil && workload.Kind != request.KindPod {
			go p.report(context.WithoutCancel(ctx), pod.Namespace, workload, out.Problems)
		}
	}
	tracing.End(span, first)
	return out.Operations, warnings
}

// input returns nil for a pod that asks for nothing.
func (p *Pods) input(ctx context.Context, req *podRequest, pod *corev1.Pod) (*admission.Input, error) {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	watched := p.Watched.Has(pod.Namespace)
	if mirror || req.Operation != "CREATE" || req.SubResource != "" || (!watched && pod.Namespace != p.Namespace) {
		return nil, nil
	}
	in := &admission.Input{Pod: pod, Options: p.Options, Agents: admission.AgentsIn(p.Cache, pod.Namespace)}
	var err error
	if watched {
		if in.Carriers, err = kubecache.Carriers(ctx, p.Cache, pod.Namespace); err != nil {
			return nil, err
		}
	}
	// Where Remora has nothing to give, no owner is worth a look.
	if len(in.Carriers) == 0 && request.Own(pod.Annotations) == nil {
		if agents, err := in.Agents(ctx); len(agents) == 0 {
			return nil, err
		}
	}
	if in.Chain, err = request.ChainOf(ctx, kubecache.Lookup(p.Cache, p.Live), pod.Namespace, pod); err != nil || !admission.Asks(in.Chain) {
		return nil, err
	}
	return in, json.Unmarshal(req.Object.Spec, &pod.Spec)
}

func count(out admission.Outcome, took time.Duration) {
	switch {
	case len(out.Problems) > 0:
		metrics.Admission(metrics.Skipped, out.Problems[0].Code, took)
	case len(out.Operations) > 0:
		metrics.Admission(metrics.Injected, "", took)
	}
}

func (p *Pods) report(ctx context.Context, namespace string, workload request.Source, problems []*reason.Problem) {
	ctx, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	for _, problem := range problems {
		if err := p.Events.Warn(ctx, namespace, workload, problem); err != nil {
			p.Log.Error(err, "Cannot report why a pod got no agent", "namespace", namespace, "reason", problem.Code)
		}
	}
}
