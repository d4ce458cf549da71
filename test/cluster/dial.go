package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing/iotest"
)

// Dial connects to a pod's IP, a Service's IP or a name such as web.shop.svc.cluster.local. It
// fits http.Transport.DialContext.
func (c *Cluster) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	if host, port, _ := net.SplitHostPort(address); strings.HasSuffix(host, ".svc") {
		address = net.JoinHostPort(host+".cluster.local", port)
	}
	socket := filepath.Join(filepath.Dir(c.Kubeconfig), "dial.sock")
	if _, err := os.Stat(socket); err != nil {
		return c.PortForward(ctx, address)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := connect(conn, address); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	return conn, nil
}

func connect(conn net.Conn, address string) error {
	if _, err := fmt.Fprintf(conn, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address); err != nil {
		return err
	}
	// Byte by byte, to leave unread whatever the server says first.
	resp, err := http.ReadResponse(bufio.NewReader(iotest.OneByteReader(conn)), nil)
	if err != nil || resp.StatusCode == http.StatusOK {
		return err
	}
	cause, _ := io.ReadAll(resp.Body)
	return errors.New(strings.TrimSpace(string(cause)))
}
