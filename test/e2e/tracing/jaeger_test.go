//go:build e2e

package tracing

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/jaeger"
	"remora.dev/remora/test/tools"
)

func chartConfig(t *testing.T) string {
	t.Helper()
	config, err := jaeger.ChartConfig()
	require.NoError(t, err)
	return config
}

type jaegerProcess struct {
	*process
	jaeger.Query
}

// startJaeger runs a configuration of the chart's, with only its ports moved to loopback. An
// overlay is YAML that is merged over it.
func startJaeger(t *testing.T, config, otlp string, overlays ...string) jaegerProcess {
	t.Helper()
	local, err := jaeger.OnLoopback(config, otlp)
	require.NoError(t, err)
	args := local.Args
	for _, overlay := range overlays {
		args = append(args, "--config=yaml:"+overlay)
	}
	j := jaegerProcess{
		process: run(t, tools.Path(t, "jaeger"), args, nil),
		Query:   jaeger.Query{URL: "http://" + local.UI, HTTP: &http.Client{Timeout: time.Minute}},
	}
	j.waitListening(t, otlp)
	eventually(t, "the path of Jaeger's probes", func() error {
		_, err := get("http://" + local.Health + "/status")
		return err
	})
	return j
}

// waitTrace waits for a whole trace, as jaeger.Trace.Whole defines it, with a span that has this
// name and, unless it is empty, this remora.name.
func (j jaegerProcess) waitTrace(t *testing.T, service, span, object string, suffixes ...string) (found jaeger.Trace) {
	t.Helper()
	eventually(t, fmt.Sprintf("a trace of %q %s", span, object), func() error {
		traces, err := j.Find(service, span)
		problems := []error{errors.New("there is none"), err}
		for _, found = range traces {
			if object != "" && found.Named(span)[0].Tag("remora.name") != object {
				continue
			}
			if err = found.Whole(suffixes...); err == nil {
				return nil
			}
			problems = append(problems, err)
		}
		return errors.Join(problems...)
	})
	return found
}

// serviceProxy stands in for cluster DNS and a Service. It returns the variable that makes a gRPC
// client reach address when it dials service. Any other name is refused, and never looked up.
func serviceProxy(t *testing.T, service, address string) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != service {
			http.Error(w, "no such Service", http.StatusBadGateway)
			return
		}
		backend, err := net.Dial("tcp", address)
		if err != nil {
			http.Error(w, "the Service has no endpoint", http.StatusBadGateway)
			return
		}
		defer func() { _ = backend.Close() }()
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(conn, backend)
			_ = conn.Close()
		}()
		_, _ = io.Copy(backend, conn)
	}))
	t.Cleanup(proxy.Close)
	return "HTTPS_PROXY=" + proxy.URL
}

func get(url string) (string, error) {
	resp, err := (&http.Client{Timeout: time.Minute}).Get(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, resp.Status, body)
	}
	return string(body), err
}
