//go:build linux

package presets

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serve listens until the test ends. With a config it speaks TLS.
func serve(t testing.TB, port int, config *tls.Config, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, TLS: config, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	if config == nil {
		server.Start()
	} else {
		server.StartTLS()
	}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

// receiver keeps each request as text: its URL, its headers and its unpacked body.
type receiver struct {
	// answer is the body of each response.
	answer string

	mu       sync.Mutex
	requests []string
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	if unpacked, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
		body, _ = io.ReadAll(unpacked)
	} else if unpacked, err := zlib.NewReader(bytes.NewReader(body)); err == nil {
		body, _ = io.ReadAll(unpacked)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, fmt.Sprintf("%s %s %v %s", req.Method, req.URL, req.Header, body))
	_, _ = io.WriteString(w, r.answer)
}

// got fails unless one request holds all of these parts.
func (r *receiver) got(c *assert.CollectT, parts ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var seen []string
	for _, request := range r.requests {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(request, part) }) {
			return
		}
		seen = append(seen, fmt.Sprintf("%.150q", request))
	}
	c.Errorf("no request holds %q: %s", parts, seen[max(len(seen)-5, 0):])
}

func get(c require.TestingT, url string) string {
	response, err := http.Get(url)
	require.NoError(c, err)
	defer response.Body.Close() //nolint:errcheck // only read
	body, err := io.ReadAll(response.Body)
	require.NoError(c, err)
	require.Equal(c, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}
