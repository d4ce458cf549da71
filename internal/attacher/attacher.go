// Package attacher assembles the program that inspects, attaches to and guards the pods of every target namespace.
package attacher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"remora.dev/remora/internal/agent/images"
	"remora.dev/remora/internal/attacher/cluster"
	"remora.dev/remora/internal/attacher/controller"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/attacher/files"
	"remora.dev/remora/internal/telemetry/tracing"
	"remora.dev/remora/internal/version"
)

// cacheBytes is the most disk that agents' files take. The chart's volume is a little larger.
const cacheBytes = 2 << 30

// Run reads the attacher's settings from the environment, and works until ctx ends or its Lease is lost.
func Run(ctx context.Context) error {
	o, err := readOptions()
	if err != nil {
		return err
	}
	log := o.apply()
	ctx = logr.NewContext(ctx, log)
	provider, err := tracing.Setup(tracing.Options{Service: tracing.ServiceAttacher, Disabled: !o.tracing, Endpoint: o.collector, Log: log})
	if err != nil {
		return err
	}
	defer provider.Shutdown(ctx)

	config, err := restConfig()
	if err != nil {
		return fmt.Errorf("connect to the API server: %w", err)
	}
	api, connectErr := cluster.Connect(config)
	// The runner's polls would bury a trace, so its requests are no spans.
	untraced, clientErr := cluster.CoreClient(config)
	// A container that restarts finds the files of its last run.
	dir := filepath.Join(os.TempDir(), "remora-files")
	if err := errors.Join(connectErr, clientErr, os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}

	var ready atomic.Bool
	jarServer, err := serve(ctx, o, &ready)
	if err != nil {
		return err
	}
	if provider.Enabled() && !provider.External() {
		go followInstance(ctx, api, o.namespace, provider)
	}
	work := controller.New(api, deliver.NewRunner(config, untraced, images.FromEnv().Remora()), files.NewCache(dir, cacheBytes), jarServer)
	_, startup := tracing.Start(ctx, "startup")
	filled := api.Watch(ctx, o.watched, work)
	startup.End()
	if !filled {
		return nil
	}
	ready.Store(true)
	return whileLeading(ctx, config, o.namespace, func(ctx context.Context) {
		log.Info("Attacher started", "version", version.Version, "watched", o.watched)
		work.Run(ctx)
	})
}

func restConfig() (*rest.Config, error) {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent = "remora-attacher/" + version.Version
	// Workers and slots bound the requests, and share them fairly. A limit here would let one namespace use up the others' share.
	config.QPS = -1
	config.DisableCompression = true
	return config, nil
}
