package attacher

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"remora.dev/remora/internal/agent/request"
)

// options are the attacher's settings. Those that the operator has too come from the same variables, since an OLM Subscription sets
// its variables in both.
type options struct {
	// namespace is the attacher's own. watched includes it, or is empty for all.
	namespace string
	watched   []string

	logLevel  slog.Level
	tracing   bool
	collector string

	metricsAddress, healthAddress string
	// jarAddress is where app pods reach the attacher. It is invalid if they cannot.
	jarAddress  netip.AddrPort
	memoryLimit int64
}

func readOptions() (o options, err error) {
	get := func(name, fallback string) string { return cmp.Or(strings.TrimSpace(os.Getenv(name)), fallback) }
	check := func(name string, mistake error) {
		if mistake != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, mistake))
		}
	}
	o.namespace = get("POD_NAMESPACE", "")
	if o.namespace == "" {
		check("POD_NAMESPACE", errors.New("it is not set"))
	}
	o.watched = request.List(get("WATCH_NAMESPACE", ""))
	if len(o.watched) > 0 && !slices.Contains(o.watched, o.namespace) {
		// A JavaAgent, and the pod that holds its files, may be there.
		o.watched = append(o.watched, o.namespace)
	}
	o.collector = get("JAEGER_AGENT_HOSTPORT", "")
	o.metricsAddress = get("METRICS_BIND_ADDRESS", ":8080")
	o.healthAddress = get("HEALTH_PROBE_BIND_ADDRESS", ":8081")
	check("LOG_LEVEL", o.logLevel.UnmarshalText([]byte(get("LOG_LEVEL", "info"))))

	var mistake error
	o.tracing, mistake = strconv.ParseBool(strings.ToLower(get("TRACING_ENABLED", "true")))
	check("TRACING_ENABLED", mistake)
	o.memoryLimit, mistake = strconv.ParseInt(get("MEMORY_LIMIT", "0"), 10, 64)
	check("MEMORY_LIMIT", mistake)
	if ip := get("POD_IP", ""); ip != "" {
		address, mistake := netip.ParseAddr(ip)
		check("POD_IP", mistake)
		o.jarAddress = netip.AddrPortFrom(address, jarPort)
	}
	return o, err
}

// apply sets what holds for the whole process, and returns its log.
func (o options) apply() logr.Logger {
	// Left alone, the heap grows to twice what is in use. The rest of the limit is for the program's own pages.
	if o.memoryLimit > 0 {
		debug.SetMemoryLimit(o.memoryLimit / 4 * 3)
	}
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: o.logLevel}))
	klog.SetLogger(log)
	return log
}
