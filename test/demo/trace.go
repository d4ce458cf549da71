package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/test/rig"
)

func (s *story) showTrace(keep bool) {
	s.step("Read the trace of the attach, from the Jaeger that Remora started")
	if s.traceID == "" {
		s.Fatalf("the pod's status names no trace")
	}
	jaeger := &v1alpha1.TracingInstance{ObjectMeta: metav1.ObjectMeta{Namespace: rig.OperatorNamespace, Name: "default"}}
	s.WaitCondition(jaeger, v1alpha1.ConditionReady)
	ui := jaeger.Status.UIAddress

	var spans []string
	s.Eventually("the trace to arrive", func() (err error) {
		spans, err = s.spanNames(ui + "/api/traces/" + s.traceID)
		return err
	})
	s.Logf("Spans: %s", strings.Join(spans, ", "))
	s.Logf("Trace: %s/trace/%s", ui, s.traceID)
	if keep {
		s.Logf("In your browser: %s/trace/%s", s.expose(ui), s.traceID)
	}
}

// spanNames returns the distinct names of a trace's spans, in order of their start.
func (s *story) spanNames(address string) ([]string, error) {
	type span struct {
		OperationName string `json:"operationName"`
		StartTime     int64  `json:"startTime"`
	}
	var answer struct {
		Data []struct {
			Spans []span `json:"spans"`
		} `json:"data"`
	}
	body, err := s.Get(address)
	if err == nil {
		err = json.Unmarshal([]byte(body), &answer)
	}
	if err != nil {
		return nil, err
	}
	var names []string
	for _, trace := range answer.Data {
		slices.SortFunc(trace.Spans, func(a, b span) int { return cmp.Compare(a.StartTime, b.StartTime) })
		for _, span := range trace.Spans {
			if !slices.Contains(names, span.OperationName) {
				names = append(names, span.OperationName)
			}
		}
	}
	if !slices.Contains(names, "load") {
		return nil, errors.New("the attacher's spans are not in it yet")
	}
	return names, nil
}

// expose serves an address inside the cluster on this machine's loopback, and returns that address.
func (s *story) expose(address string) string {
	target, err := url.Parse(address)
	if err != nil {
		s.Fatalf("%v", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.Fatalf("%v", err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = s.HTTP.Transport
	go func() { _ = http.Serve(listener, proxy) }()
	return "http://" + listener.Addr().String()
}
