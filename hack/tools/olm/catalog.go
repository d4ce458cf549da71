package main

import (
	"context"
	"net"
	"os"

	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/cache"
	"github.com/operator-framework/operator-registry/pkg/server"
	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

// serveCatalog does what "opm serve" does, on loopback.
func serveCatalog(ctx context.Context, dir string) (address string, stop func(), err error) {
	cacheDir, err := os.MkdirTemp("", "catalog-cache-")
	if err != nil {
		return "", nil, err
	}
	store, err := cache.New(cacheDir)
	if err != nil {
		return "", nil, err
	}
	if err := cache.LoadOrRebuild(ctx, store, os.DirFS(dir)); err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	registry := grpc.NewServer()
	api.RegisterRegistryServer(registry, server.NewRegistryServer(store))
	health.RegisterHealthServer(registry, server.NewHealthServer())
	go func() { _ = registry.Serve(listener) }()
	return listener.Addr().String(), func() {
		registry.Stop()
		_ = os.RemoveAll(cacheDir)
	}, nil
}
