package kube

import (
	"net/http"
	"regexp"
	"sync"

	"remora.dev/remora/internal/reason"
)

// Access knows where the API server refuses the cache its lists and watches. There the cache is empty or stale, which a
// reader cannot tell from the truth. The zero value is ready for use.
type Access struct {
	mu sync.Mutex
	// refused maps a namespace, or "" for all, to its informers that have not resumed their watch.
	refused map[string]map[informer]bool
}

type informer struct{ resource, selector string }

// Unreadable says why the cache does not know the Secrets or the pods of a namespace, or returns nil.
func (a *Access) Unreadable(namespace string) *reason.Problem {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, resource := range []string{"pods", "secrets"} {
		for _, scope := range []string{namespace, ""} {
			for refused := range a.refused[scope] {
				if refused.resource == resource {
					return reason.NamespaceForbidden.With("the operator may not list the %s of namespace %s", resource, namespace)
				}
			}
		}
	}
	return nil
}

var coreList = regexp.MustCompile(`/api/v1(?:/namespaces/([^/]+))?/(pods|secrets)$`)

// observed is the cache's transport, since an informer is not told its namespace.
type observed struct {
	*Access

	next http.RoundTripper
}

func (o observed) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	match := coreList.FindStringSubmatch(request.URL.Path)
	if err != nil || match == nil {
		return response, err
	}
	query := request.URL.Query()
	namespace, asker := match[1], informer{match[2], query.Get("labelSelector")}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case response.StatusCode == http.StatusForbidden:
		if o.refused == nil {
			o.refused = map[string]map[informer]bool{}
		}
		if o.refused[namespace] == nil {
			o.refused[namespace] = map[informer]bool{}
		}
		o.refused[namespace][asker] = true
	case response.StatusCode == http.StatusOK && query.Has("watch"):
		delete(o.refused[namespace], asker)
	}
	return response, nil
}
