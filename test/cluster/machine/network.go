//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

func (m *machine) startNetwork() error {
	for _, args := range []string{
		"link set lo up",
		"tuntap add tap0 mode tap",
		"addr add " + hostIP + "/24 dev tap0",
		"link set tap0 up",
		"route add " + podCIDR + " via " + nodeIP,
		"route add " + serviceCIDR + " via " + nodeIP,
	} {
		if err := command("ip", strings.Fields(args)...); err != nil {
			return err
		}
	}
	tunnels, err := net.Listen("unix", "dial.sock")
	if err != nil {
		return err
	}
	m.serve(tunnels, http.HandlerFunc(tunnel))
	return nil
}

// inherit returns a listener that was opened in the host's network namespace.
func inherit(fd uintptr) (net.Listener, error) {
	f := os.NewFile(fd, "listener")
	defer func() { _ = f.Close() }()
	return net.FileListener(f)
}

func (m *machine) serve(l net.Listener, h http.Handler) {
	go func() { m.fail(fmt.Errorf("serve %s: %w", l.Addr(), http.Serve(l, h))) }()
}

func (m *machine) forward(l net.Listener, address string) {
	for {
		client, err := l.Accept()
		if err != nil {
			m.fail(err)
			return
		}
		go func() {
			server, err := net.Dial("tcp", address)
			if err != nil {
				_ = client.Close()
				return
			}
			splice(client, server)
		}()
	}
}

var clusterDialer = net.Dialer{
	Timeout: 30 * time.Second,
	Resolver: &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, hostIP+":53")
	}},
}

// tunnel answers CONNECT, which lets the host reach pods and Services.
func tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := clusterDialer.DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	splice(client, server)
}

func splice(client, server net.Conn) {
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, server)
	_ = client.Close()
	_ = server.Close()
}
