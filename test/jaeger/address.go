package jaeger

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// The ports lie below those that the kernel hands out, so one stays free while a test keeps its
// server down.
const firstPort, portCount = 20000, 12000

var portBase, portsTaken = rand.Uint32N(portCount), atomic.Uint32{}

// FreeAddress returns a loopback address that nothing listens on, and a different one each time.
func FreeAddress() (string, error) {
	var err error
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+(portBase+portsTaken.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
