//go:build linux

package presets

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"remora.dev/remora/test/jvms"
	"remora.dev/remora/test/tools"
)

// dirVariable names the tests' directory, once they run in namespaces of their own.
const dirVariable = "REMORA_TEST_PRESETS_DIR"

// hosts stands in for a cluster's DNS. Like kube-dns, it names pods only under NAMESPACE.pod.
const hosts = `127.0.0.1 localhost shop-1 127-0-0-1.shop.pod
127.0.0.1 otel-collector.monitoring.svc apm-server.monitoring.svc pyroscope.monitoring.svc cryostat-agent.monitoring.svc
fd00::7 fd00--7.shop.pod
`

// isolate leaves the tests loopback alone, so that no agent can reach its makers or a cloud's metadata.
const isolate = `ip link set lo up && ip address add fd00::7/128 dev lo && hostname shop-1 && mount --bind "$0/hosts" /etc/hosts && exec "$@"`

var (
	workDir   = os.Getenv(dirVariable)
	helperBin = filepath.Join(workDir, "remora-helper")
)

func TestMain(m *testing.M) {
	if workDir != "" {
		os.Exit(m.Run())
	}
	if err := runIsolated(); err != nil {
		log.Fatal(err)
	}
}

func runIsolated() (err error) {
	for _, tool := range [][]string{
		{"debian", "iproute2", "unzip"}, {"jdk", "17"}, {"jdk", "21"}, {"jdk", "25"}, {"spring-shop"}, {"wildfly"}, {"async-profiler"},
		{"opentelemetry"}, {"jolokia"}, {"jmx-exporter"}, {"datadog"}, {"elastic"}, {"pyroscope"}, {"newrelic"},
	} {
		if _, err := tools.Find(tool...); err != nil {
			return err
		}
	}
	// A JVM's own /tmp would hide one there.
	dir, err := os.MkdirTemp("/var/tmp", "remora-presets")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	helper, err := jvms.BuildHelper(dir)
	if err := errors.Join(err, os.Rename(helper, dir+"/remora-helper"), os.WriteFile(dir+"/hosts", []byte(hosts), 0o644)); err != nil {
		return err
	}
	cmd := exec.Command("unshare", append([]string{"--map-root-user", "--net", "--mount", "--uts", "sh", "-c", isolate, dir}, os.Args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), dirVariable+"="+dir), os.Stdout, os.Stderr
	return cmd.Run()
}
