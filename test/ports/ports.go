// Package ports hands out loopback ports for servers that a test starts later, or stops and starts again.
package ports

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The ports lie below those that the kernel picks for a connection or for port 0, so it gives none of them away.
const first, end = 20000, 32000

var (
	mu sync.Mutex
	// claims are the UDP ports of the same numbers. They keep other test processes off until this one ends.
	claims []net.PacketConn
)

// Reserve returns a TCP address that nothing listens on, and that no other caller on this machine gets.
func Reserve() (netip.AddrPort, error) {
	mu.Lock()
	defer mu.Unlock()
	var err error
	for port := uint16(first); port < end; port++ {
		address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
		if err = claim(address.String()); err == nil {
			return address, nil
		}
	}
	return netip.AddrPort{}, fmt.Errorf("no port from %d to %d is free: %w", first, end-1, err)
}

// For is Reserve for a test, which fails if there is no port.
func For(t testing.TB) netip.AddrPort {
	t.Helper()
	address, err := Reserve()
	require.NoError(t, err)
	return address
}

func claim(address string) error {
	// A child forked meanwhile would keep the trial listener open until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	held, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	trial, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Join(err, held.Close())
	}
	claims = append(claims, held)
	return trial.Close()
}
