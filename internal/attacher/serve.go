package attacher

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/net/netutil"

	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/telemetry/metrics"
)

const (
	// jarPort is the one that the chart names "jar". It is a port of its own, because every app's pod may reach it.
	jarPort = 8082
	// maxConnections bounds what the callers of one port can cost. A helper that gets no answer takes the JAR over exec.
	maxConnections = 256
)

// serve opens the attacher's ports until ctx ends. It returns nil if app pods have no address to fetch a JAR from.
func serve(ctx context.Context, o options, ready *atomic.Bool) (*deliver.JARServer, error) {
	health := http.NewServeMux()
	health.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	health.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			http.Error(w, "the caches are still filling", http.StatusServiceUnavailable)
		}
	})
	measures := http.NewServeMux()
	measures.Handle("/metrics", metrics.Handler())
	err := errors.Join(listen(ctx, o.healthAddress, health), listen(ctx, o.metricsAddress, measures))
	if err != nil || !o.jarAddress.IsValid() {
		return nil, err
	}
	jarServer := deliver.NewJARServer(o.jarAddress)
	return jarServer, listen(ctx, o.jarAddress.String(), jarServer)
}

// listen opens nothing for the address "0".
func listen(ctx context.Context, address string, handler http.Handler) error {
	if address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			logr.FromContextOrDiscard(ctx).Error(err, "An HTTP server stopped", "address", address)
		}
	}()
	return nil
}
