// Command olm runs the real Operator Lifecycle Manager outside the cluster, for tests: its two
// operators, and a registry server for one file-based catalog. No image is pulled, so the
// catalog must hold its bundles inline. It prints the server's address once all three run.
//
//	KUBECONFIG=FILE olm NAMESPACE CATALOG_DIR
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/clientset/versioned"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/operators/catalog"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/operators/olm"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/operatorclient"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/queueinformer"
	"github.com/sirupsen/logrus"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
)

// resync is short, because OLM leaves some retries to it.
const resync = 30 * time.Second

// unused stands for the images that unpack bundles. OLM insists on names, but inline bundles need none.
const unused = "registry.test/unused"

func main() {
	if len(os.Args) != 3 {
		logrus.Fatal("usage: KUBECONFIG=FILE olm NAMESPACE CATALOG_DIR")
	}
	if err := run(os.Getenv("KUBECONFIG"), os.Args[1], os.Args[2]); err != nil {
		logrus.Fatal(err)
	}
}

func run(kubeconfig, namespace, catalogDir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	// With CI set, OLM audits its own writes for its developers, and that fails on every CRD that it creates.
	if err := os.Unsetenv("CI"); err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	if err := installCRDs(ctx, config); err != nil {
		return fmt.Errorf("installing OLM's CRDs: %w", err)
	}
	address, closeCatalog, err := serveCatalog(ctx, catalogDir)
	if err != nil {
		return fmt.Errorf("serving %s: %w", catalogDir, err)
	}
	defer closeCatalog()

	installer, err := newInstaller(ctx, config)
	if err != nil {
		return err
	}
	resolver, err := catalog.NewOperator(ctx, kubeconfig, clock.RealClock{}, logrus.New(), resync,
		unused, unused, unused, namespace, scheme.Scheme, 5*time.Minute, 0, -1)
	if err != nil {
		return err
	}
	for _, operator := range []queueinformer.Operator{installer, resolver} {
		operator.Run(ctx)
		select {
		case <-operator.Ready():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	fmt.Println(address)
	<-ctx.Done()
	return nil
}

func newInstaller(ctx context.Context, config *rest.Config) (*olm.Operator, error) {
	client, err := operatorclient.NewClientFromRestConfig(config)
	if err != nil {
		return nil, err
	}
	return olm.NewOperator(ctx,
		olm.WithLogger(logrus.New()),
		olm.WithWatchedNamespaces(""),
		olm.WithResyncPeriod(queueinformer.ResyncWithJitter(resync, 0.2)),
		olm.WithExternalClient(versioned.NewForConfigOrDie(config)),
		olm.WithMetadataClient(metadata.NewForConfigOrDie(config)),
		olm.WithOperatorClient(client),
		olm.WithRestConfig(config),
	)
}
