// Package jaeger runs a real Jaeger for tests, and reads traces through its query API.
package jaeger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Query reads from a Jaeger.
type Query struct {
	// URL is that of the UI's port.
	URL  string
	HTTP *http.Client
}

// Trace is a trace as the query API gives it.
type Trace struct {
	ID        string `json:"traceID"`
	Spans     []Span `json:"spans"`
	Processes map[string]struct {
		Service string `json:"serviceName"`
		Tags    Tags   `json:"tags"`
	} `json:"processes"`
}

// Span is one span of a Trace.
type Span struct {
	ID         string `json:"spanID"`
	Name       string `json:"operationName"`
	Start      int64  `json:"startTime"`
	ProcessID  string `json:"processID"`
	References []struct {
		Type    string `json:"refType"`
		TraceID string `json:"traceID"`
		SpanID  string `json:"spanID"`
	} `json:"references"`
	Tags `json:"tags"`
}

// Tags are the attributes of a span or of its process.
type Tags []struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
}

// Trace returns the trace with an ID.
func (q Query) Trace(id string) (Trace, error) {
	traces, err := q.get("/api/traces/" + id)
	if err != nil {
		return Trace{}, err
	}
	if len(traces) != 1 {
		return Trace{}, fmt.Errorf("there are %d traces with the ID %q", len(traces), id)
	}
	return traces[0], nil
}

// Find returns the traces in which a service has a span of this name. An empty name matches any.
func (q Query) Find(service, span string) ([]Trace, error) {
	return q.get("/api/traces?" + url.Values{"service": {service}, "operation": {span}, "limit": {"1000"}}.Encode())
}

// Search returns a service's newest traces with a tag, given as KEY=VALUE or left empty, as a Grafana panel asks for them.
func (q Query) Search(service, tag string, limit int) ([]Trace, error) {
	query := url.Values{"service": {service}, "limit": {strconv.Itoa(limit)}}
	if key, value, found := strings.Cut(tag, "="); found {
		query.Set("tags", fmt.Sprintf("{%q:%q}", key, value))
	}
	return q.get("/api/traces?" + query.Encode())
}

func (q Query) get(path string) ([]Trace, error) {
	resp, err := q.HTTP.Get(q.URL + path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s: %s", path, resp.Status, body)
	}
	var answer struct{ Data []Trace }
	err = json.Unmarshal(body, &answer)
	return answer.Data, err
}

// Tag returns a tag's value as text, or "" if there is no such tag.
func (t Tags) Tag(key string) string {
	for _, tag := range t {
		if tag.Key == key {
			return fmt.Sprint(tag.Value)
		}
	}
	return ""
}

// Service names the service that made a span.
func (t Trace) Service(s Span) string { return t.Processes[s.ProcessID].Service }

// Named returns the spans with a name.
func (t Trace) Named(name string) []Span {
	return slices.DeleteFunc(slices.Clone(t.Spans), func(s Span) bool { return s.Name != name })
}

// Paths gives each span as its ancestors' names and its own, joined by " > ", in order of start.
// A path starts with "?" if an ancestor is missing from the trace.
func (t Trace) Paths() []string {
	spans := slices.SortedFunc(slices.Values(t.Spans), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	paths := make([]string, len(spans))
	for i, span := range spans {
		paths[i] = t.Path(span)
	}
	return paths
}

// Path is one entry of Paths.
func (t Trace) Path(s Span) string {
	for _, ref := range s.References {
		if ref.Type != "CHILD_OF" || ref.TraceID != t.ID {
			continue
		}
		i := slices.IndexFunc(t.Spans, func(parent Span) bool { return parent.ID == ref.SpanID })
		if i < 0 {
			return "? > " + s.Name
		}
		return t.Path(t.Spans[i]) + " > " + s.Name
	}
	return s.Name
}

// Whole returns an error unless every span's parent is there, and a path ends with each of the suffixes.
func (t Trace) Whole(suffixes ...string) error {
	paths := t.Paths()
	if slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path, "?") }) {
		return fmt.Errorf("trace %s lacks a parent: %q", t.ID, paths)
	}
	for _, suffix := range suffixes {
		if !slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix(path, suffix) }) {
			return fmt.Errorf("trace %s has no %q, only %q", t.ID, suffix, paths)
		}
	}
	return nil
}
