package jaeger

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"remora.dev/remora/test/ports"
	"remora.dev/remora/test/tools"
)

// UI serves a Jaeger on a loopback port, for a browser.
type UI struct {
	// Missing says why there are no pages, only the API.
	Missing error

	server *httptest.Server
	pages  *exec.Cmd
}

// ServeUI forwards the API to q. A Jaeger built from source has no pages of its own, so those
// come from conda-forge's older jaeger-query, whose storage stays empty.
func ServeUI(ctx context.Context, q Query) (*UI, error) {
	api, err := url.Parse(q.URL)
	if err != nil {
		return nil, err
	}
	toAPI := httputil.NewSingleHostReverseProxy(api)
	toAPI.Transport = q.HTTP.Transport
	mux, ui := http.NewServeMux(), &UI{}
	mux.Handle("/api/", toAPI)
	var address string
	if address, ui.Missing = ui.startPages(ctx); ui.Missing == nil {
		mux.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}))
	}
	ui.server = httptest.NewServer(mux)
	return ui, nil
}

func (ui *UI) startPages(ctx context.Context) (address string, err error) {
	prefix, err := tools.Find("conda", "jaeger-query", "1.31.0")
	if err != nil {
		return "", err
	}
	pages, pagesErr := ports.Reserve()
	grpc, grpcErr := ports.Reserve()
	admin, adminErr := ports.Reserve()
	if err := errors.Join(pagesErr, grpcErr, adminErr); err != nil {
		return "", err
	}
	address = pages.String()
	cmd := exec.Command(filepath.Join(prefix, "bin", "jaeger-query"),
		"--query.http-server.host-port="+address, "--query.grpc-server.host-port="+grpc.String(), "--admin.http.host-port="+admin.String())
	cmd.Env = []string{"SPAN_STORAGE_TYPE=memory", "JAEGER_DISABLED=true"}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	ui.pages = cmd
	return address, WaitListening(ctx, address)
}

// TraceURL is the address of a trace's page, or of its JSON if there are no pages.
func (ui *UI) TraceURL(id string) string {
	if ui.Missing != nil {
		return ui.server.URL + "/api/traces/" + id
	}
	return ui.server.URL + "/trace/" + id
}

// Close stops serving.
func (ui *UI) Close() {
	ui.server.Close()
	if ui.pages != nil {
		_ = ui.pages.Process.Kill()
		_ = ui.pages.Wait()
	}
}

// WaitListening waits until a TCP address takes connections.
func WaitListening(ctx context.Context, address string) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil, nil
	})
	if err != nil {
		return fmt.Errorf("nothing listens on %s: %w", address, err)
	}
	return nil
}
