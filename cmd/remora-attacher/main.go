// Command remora-attacher loads one agent into the running JVMs of one namespace.
// The agent-carrier chart runs it, and configures it through the environment.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"remora.dev/remora/internal/attacher"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/telemetry/metrics"
	"remora.dev/remora/internal/telemetry/tracing"
)

// port is the one that the chart names "metrics".
const port = 8080

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "remora-attacher:", err)
		os.Exit(1)
	}
}

func run() error {
	options := attacher.Options{GuardOnly: os.Getenv("REMORA_GUARD_ONLY") == "true"}
	for dir, variable := range map[string]string{"agent": "REMORA_CONTENT", "previous": "REMORA_PREVIOUS_CONTENT"} {
		if content, sha256, found := strings.Cut(os.Getenv(variable), " "); found {
			options.Copies = append(options.Copies, attacher.Copy{
				Content: content, SHA256: sha256, JAR: "/remora/" + dir + "/agent.jar", Dir: "/remora/" + dir + "/files", Text: "/remora-text/" + dir,
			})
		}
	}
	// Left alone, the heap grows to twice what is in use. The rest of the limit is for the program's own pages.
	if limit, err := strconv.ParseInt(os.Getenv("REMORA_MEMORY_LIMIT"), 10, 64); err == nil {
		debug.SetMemoryLimit(limit / 3 * 2)
	}
	var level slog.Level
	if err := errors.Join(
		require("POD_NAMESPACE", &options.Namespace),
		require("REMORA_AGENT", &options.Agent),
		require("RELATED_IMAGE_REMORA", &options.Image),
	); err != nil {
		return err
	}
	if err := level.UnmarshalText([]byte(cmp.Or(os.Getenv("LOG_LEVEL"), "info"))); err != nil {
		return fmt.Errorf("LOG_LEVEL: %w", err)
	}
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	klog.SetLogger(log)

	provider, err := tracing.Setup(tracing.Options{Service: tracing.ServiceAttacher, Log: log})
	if err != nil {
		return err
	}
	defer provider.Shutdown(context.Background())

	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	if ip := os.Getenv("REMORA_DIRECT_COPY_IP"); ip != "" {
		address, err := netip.ParseAddr(ip)
		if err != nil {
			return fmt.Errorf("REMORA_DIRECT_COPY_IP: %w", err)
		}
		options.JARServer = deliver.NewJARServer(netip.AddrPortFrom(address, port))
	}
	server, err := serve(log, options.JARServer)
	if err != nil {
		return err
	}
	defer server.Close() //nolint:errcheck // The process is ending.

	ctx, stop := signal.NotifyContext(logr.NewContext(context.Background(), log), syscall.SIGTERM, os.Interrupt)
	defer stop()
	return attacher.Run(ctx, config, options)
}

func require(variable string, value *string) error {
	if *value = os.Getenv(variable); *value == "" {
		return fmt.Errorf("%s is not set", variable)
	}
	return nil
}

func serve(log logr.Logger, jarServer *deliver.JARServer) (*http.Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprint(":", port))
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/metrics", metrics.Handler())
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	if jarServer != nil {
		mux.Handle(deliver.JARPath, jarServer)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error(err, "The HTTP server stopped")
		}
	}()
	return server, nil
}
