package operator

import (
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/request"
	"remora.dev/remora/internal/operator/kube"
)

// Options are the operator's settings. Each is a flag and an environment variable.
type Options struct {
	TracingEnabled       bool
	ProvisionOwnInstance bool
	ExposeJaegerQuery    bool
	Collector            string
	LogLevel             string

	Namespace           string
	WatchNamespace      string
	PublisherNamespaces string
	LeaderElect         bool
	LiveAttach          bool
	Delivery            string
	AttacherAccount     string

	MetricsAddress       string
	HealthAddress        string
	WebhookHost          string
	WebhookPort          uint16
	WebhookCertDir       string
	WebhookService       string
	WebhookConfiguration string
}

// Flags declares the options.
func (o *Options) Flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("operator", pflag.ContinueOnError)
	f.BoolVar(&o.TracingEnabled, "tracing-enabled", true, "trace the operator's work")
	f.BoolVar(&o.ProvisionOwnInstance, "provision-own-instance", true, "create a TracingInstance if there is none")
	f.BoolVar(&o.ExposeJaegerQuery, "expose-jaeger-query", false, "let every pod read the traces in the operator's own Jaeger")
	f.StringVar(&o.Collector, "jaeger-agent-hostport", "", "HOST:PORT of an OTLP gRPC collector to send spans to")
	f.StringVar(&o.LogLevel, "log-level", "info", "debug, info, warn or error")
	f.StringVar(&o.Namespace, "pod-namespace", "", "the operator's own namespace; the default is the kubeconfig's or the pod's")
	f.StringVar(&o.WatchNamespace, "watch-namespace", "", "comma-separated namespaces to act in; empty means all")
	f.StringVar(&o.PublisherNamespaces, "publisher-namespaces", "", "comma-separated namespaces, besides the operator's own, whose JavaAgents may reach others")
	f.BoolVar(&o.LeaderElect, "leader-elect", true, "let only one replica reconcile")
	f.BoolVar(&o.LiveAttach, "live-attach", true, "let the attacher exec; false injects at start only, and still guards")
	f.StringVar(&o.AttacherAccount, "attacher-account", "remora-attacher", "the attacher's ServiceAccount, in the operator's namespace")
	f.StringVar(&o.Delivery, "delivery", v1alpha1.DeliveryInitContainer, "how new pods get the files of an agent that does not say: InitContainer or ImageVolume")
	f.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "address of /metrics, or 0 for none")
	f.StringVar(&o.HealthAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz, or 0 for none")
	f.StringVar(&o.WebhookHost, "webhook-host", "", "address that the webhook server binds; empty means all")
	f.Uint16Var(&o.WebhookPort, "webhook-port", 9443, "port of the webhook server")
	f.StringVar(&o.WebhookCertDir, "webhook-cert-dir", "/tmp/k8s-webhook-server/serving-certs",
		"directory with tls.crt and tls.key; without them the operator makes its own")
	f.StringVar(&o.WebhookService, "webhook-service", "remora-webhook", "Service that the operator's own certificate names")
	f.StringVar(&o.WebhookConfiguration, "webhook-configuration", "remora", "name of the webhook configurations that get its CA")
	f.VisitAll(func(flag *pflag.Flag) { flag.Usage += " [$" + variable(flag) + "]" })
	return f
}

func variable(flag *pflag.Flag) string {
	return strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// ReadEnvironment sets each flag that was not given from its variable. An OLM Subscription can set only those.
func ReadEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value := strings.TrimSpace(os.Getenv(variable(flag)))
		if err != nil || flag.Changed || value == "" {
			return
		}
		if flag.Value.Type() == "bool" {
			value = strings.ToLower(value)
		}
		if flag.Value.Set(value) != nil {
			want := map[string]string{"bool": "true or false", "uint16": "a port"}[flag.Value.Type()]
			err = fmt.Errorf("%s (--%s) is %q, which is not %s", variable(flag), flag.Name, value, want)
		}
	})
	return err
}

// watched reads WatchNamespace.
func (o *Options) watched() kube.Watched { return request.List(o.WatchNamespace) }

// publishers reads PublisherNamespaces, once Namespace is known.
func (o *Options) publishers() plan.Publishers {
	return request.List(o.Namespace + "," + o.PublisherNamespaces)
}

// Validate finds the mistakes that need no cluster to see.
func (o *Options) Validate() error {
	if o.Delivery != v1alpha1.DeliveryInitContainer && o.Delivery != v1alpha1.DeliveryImageVolume {
		return fmt.Errorf("DELIVERY (--delivery) is %q, which is not InitContainer or ImageVolume", o.Delivery)
	}
	for name, list := range map[string]string{
		"WATCH_NAMESPACE (--watch-namespace)":           o.WatchNamespace,
		"PUBLISHER_NAMESPACES (--publisher-namespaces)": o.PublisherNamespaces,
	} {
		for _, namespace := range request.List(list) {
			if len(validation.IsDNS1123Label(namespace)) > 0 {
				return fmt.Errorf("%s has %q, which is not the name of a namespace", name, namespace)
			}
		}
	}
	for name, address := range map[string]string{
		"METRICS_BIND_ADDRESS (--metrics-bind-address)":           o.MetricsAddress,
		"HEALTH_PROBE_BIND_ADDRESS (--health-probe-bind-address)": o.HealthAddress,
	} {
		if _, _, err := net.SplitHostPort(address); err != nil && address != "0" {
			return fmt.Errorf("%s is %q, which is not [HOST]:PORT or 0", name, address)
		}
	}
	return nil
}
