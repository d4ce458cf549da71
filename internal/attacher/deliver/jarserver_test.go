//go:build linux

package deliver

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/internal/reason"
)

// newJAR returns a JAR, and a JARServer of it that has no address yet.
func newJAR(t *testing.T, size int) ([]byte, *JARServer) {
	t.Helper()
	jar := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(jar) // It never fails.
	return jar, NewJARServer(netip.AddrPort{})
}

func serving(t *testing.T, handler http.Handler) netip.AddrPort {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).AddrPort()
}

// closed returns an address that refuses connections.
func closed(t *testing.T) (fd int, address netip.AddrPort) {
	t.Helper()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	loopback := [4]byte{127, 0, 0, 1}
	require.NoError(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback}))
	bound, err := unix.Getsockname(fd)
	require.NoError(t, err)
	return fd, netip.AddrPortFrom(netip.AddrFrom4(loopback), uint16(bound.(*unix.SockaddrInet4).Port))
}

// dropping returns an address whose queue is full, so that it drops connections as a network policy does.
func dropping(t *testing.T) netip.AddrPort {
	t.Helper()
	fd, address := closed(t)
	require.NoError(t, unix.Listen(fd, 0))
	first, err := net.Dial("tcp", address.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = first.Close() })
	return address
}

// taking returns a Runner whose helper only takes the JAR, and answers Loaded if it is this one.
func taking(jar []byte) *Runner {
	return &Runner{exec: func(_ context.Context, _ *corev1.Pod, _ string, _ []string, streams remotecommand.StreamOptions) error {
		return wire.Serve(streams.Stdin, streams.Stdout, func(_ wire.Request, caller wire.Caller) wire.Result {
			caller.OnPhase(wire.PhaseCopy)
			copied, err := io.ReadAll(caller.JAR)
			if err != nil || !bytes.Equal(jar, copied) {
				return wire.Result{Outcome: wire.Retry, Problem: reason.JARDigestMismatch.With("%d bytes came: %v", len(copied), err)}
			}
			return wire.Result{Outcome: wire.Loaded}
		})
	}}
}

// sessionOf is for a pod that has the helper already.
func sessionOf(jar []byte, jarServer *JARServer) Session {
	pod := &corev1.Pod{
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", VolumeMounts: []corev1.VolumeMount{{MountPath: settings.Dir}}}}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
			{Name: "app", ContainerID: "1", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}},
	}
	return Session{Pod: pod, Container: "app", Request: wire.Request{JAR: wire.JAR{Size: int64(len(jar))}}, JAR: bytes.NewReader(jar), JARServer: jarServer}
}

func TestTheJARArrivesWholeOnAnyNetwork(t *testing.T) {
	t.Parallel()
	const size = 3 << 20
	// proxy stands between the helper and the JAR server, whose answer it is handed.
	proxy := func(answer func(w http.ResponseWriter, r *http.Request, sealed []byte)) func(*testing.T, *JARServer) netip.AddrPort {
		return func(t *testing.T, jarServer *JARServer) netip.AddrPort {
			return serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				whole := httptest.NewRecorder()
				jarServer.ServeHTTP(whole, r)
				w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
				answer(w, r, whole.Body.Bytes())
			}))
		}
	}
	// sendPart passes on the start of the answer, and then hangs up or stalls.
	sendPart := func(stall bool) func(http.ResponseWriter, *http.Request, []byte) {
		return func(w http.ResponseWriter, r *http.Request, sealed []byte) {
			_, _ = w.Write(sealed[:1_000_001])
			if stall {
				<-r.Context().Done()
			}
		}
	}
	zeros := func(status int) func(http.ResponseWriter, *http.Request, []byte) {
		return func(w http.ResponseWriter, _ *http.Request, sealed []byte) {
			w.WriteHeader(status)
			_, _ = w.Write(make([]byte, len(sealed)))
		}
	}
	altered := func(change func(sealed []byte)) func(http.ResponseWriter, *http.Request, []byte) {
		return func(w http.ResponseWriter, _ *http.Request, sealed []byte) {
			change(sealed)
			_, _ = w.Write(sealed)
		}
	}
	welcome := func(w http.ResponseWriter, _ *http.Request, _ []byte) {
		w.Header().Del("Content-Length")
		_, _ = io.WriteString(w, "Welcome")
	}
	open := func(t *testing.T, jarServer *JARServer) netip.AddrPort { return serving(t, jarServer) }
	for _, test := range []struct {
		name    string
		size    int
		network func(*testing.T, *JARServer) netip.AddrPort
		direct  bool
	}{
		{"open", size, open, true},
		{"open, for a small JAR", minOfferedBytes - 1, open, false},
		{"refused", size, func(t *testing.T, _ *JARServer) netip.AddrPort { _, address := closed(t); return address }, false},
		{"dropped", size, func(t *testing.T, _ *JARServer) netip.AddrPort { return dropping(t) }, false},
		{"an error page as long as the JAR", size, proxy(zeros(http.StatusBadGateway)), false},
		{"a welcome page", size, proxy(welcome), false},
		{"passed on", size, proxy(altered(func([]byte) {})), true},
		{"replaced", size, proxy(zeros(http.StatusOK)), false},
		{"one bit altered", size, proxy(altered(func(sealed []byte) { sealed[1_000_001] ^= 1 })), false},
		{"the last bit altered", size, proxy(altered(func(sealed []byte) { sealed[len(sealed)-1] ^= 1 })), false},
		{"a part sent twice", size, proxy(altered(func(sealed []byte) { copy(sealed[len(sealed)/2:], sealed) })), false},
		{"cut off", size, proxy(sendPart(false)), false},
		{"stalled", size, proxy(sendPart(true)), false},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			jar, jarServer := newJAR(t, test.size)
			jarServer.address = test.network(t, jarServer)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			s, copies := sessionOf(jar, jarServer), 0
			s.OnPhase = func(wire.Phase) { copies++ }
			result, err := taking(jar).Run(ctx, s)
			require.NoError(t, err)
			assert.Equal(t, wire.Loaded, result.Outcome, "%v", result.Problem)
			assert.Equal(t, 1, copies, "sessions")
			assert.Equal(t, test.direct, result.Direct)
		})
	}
}

// The attacher refuses the load when it cannot record the attach, or finds the agent paused.
func TestTheHelperLoadsNothingUnlessItsCallerAgrees(t *testing.T) {
	t.Parallel()
	for _, refusal := range []error{nil, reason.Paused.With("the agent is paused")} {
		answers := make(chan error, 1)
		runner := &Runner{exec: func(_ context.Context, _ *corev1.Pod, _ string, _ []string, streams remotecommand.StreamOptions) error {
			return wire.Serve(streams.Stdin, streams.Stdout, func(_ wire.Request, caller wire.Caller) wire.Result {
				answers <- caller.MayLoad()
				return wire.Result{Outcome: wire.Loaded}
			})
		}}
		s := sessionOf(nil, nil)
		s.MayLoad = func() error { return refusal }
		_, err := runner.Run(t.Context(), s)
		assert.Equal(t, refusal, err)
		assert.Equal(t, refusal == nil, <-answers == nil, "the helper goes on only with no refusal")
	}
}

func TestAnOfferWorksOnceAndEndsWithItsSession(t *testing.T) {
	t.Parallel()
	jar, jarServer := newJAR(t, minOfferedBytes)
	offer := func(ctx context.Context) string {
		return jarServer.offerTo(ctx, sessionOf(jar, jarServer)).Request.JAR.Offer.Path
	}
	get := func(path string) int {
		recorder := httptest.NewRecorder()
		jarServer.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil))
		return recorder.Code
	}
	path := offer(t.Context())
	assert.Equal(t, http.StatusNotFound, get(JARPath))
	assert.Equal(t, http.StatusOK, get(path))
	assert.Equal(t, http.StatusNotFound, get(path))

	ctx, cancel := context.WithCancel(t.Context())
	path = offer(ctx)
	cancel()
	assert.Equal(t, http.StatusNotFound, get(path))
}

func TestThePodNetworkSeesNothingOfTheJAR(t *testing.T) {
	t.Parallel()
	jar, jarServer := newJAR(t, minOfferedBytes)
	// The tap passes each answer on, and keeps a copy.
	tapped := make(chan []byte, 2)
	jarServer.address = serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		recorder := httptest.NewRecorder()
		jarServer.ServeHTTP(recorder, r)
		tapped <- recorder.Body.Bytes()
		w.Header().Set("Content-Length", fmt.Sprint(recorder.Body.Len()))
		_, _ = w.Write(recorder.Body.Bytes())
	}))
	for range cap(tapped) {
		result, err := taking(jar).Run(t.Context(), sessionOf(jar, jarServer))
		require.NoError(t, err)
		require.Equal(t, wire.Loaded, result.Outcome)
		require.True(t, result.Direct)
	}
	first, second := <-tapped, <-tapped
	require.GreaterOrEqual(t, len(first), len(jar))
	for at := 0; at < len(jar); at += 16 << 10 {
		require.False(t, bytes.Contains(first, jar[at:at+16]), "plain text of %d", at)
		require.NotEqual(t, second[at:at+64], first[at:at+64], "the key was used twice")
	}
}
