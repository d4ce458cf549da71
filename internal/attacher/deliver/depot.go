package deliver

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"io"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"time"

	"remora.dev/remora/internal/protocol/wire"
)

const (
	// DepotPath begins the path of each request that a Depot serves.
	DepotPath = "/jar/"
	// leastOffered is the size below which the exec stream is too quick to risk the wait for a blocked connection.
	leastOffered = 1 << 20
)

// Depot serves a JAR to the helpers of running sessions. Each learns a path that works once, and the key
// that encrypts the answer, over its exec stream.
type Depot struct {
	file    string
	address netip.AddrPort
	// offers maps a path to its offer.
	offers sync.Map
}

type offer struct {
	session context.Context
	size    int64
	cipher  cipher.Stream
	// released is closed once the session's OnPhase has returned for the copy.
	released chan struct{}
}

// NewDepot returns the handler for DepotPath on a server that pods reach at address.
func NewDepot(file string, address netip.AddrPort) *Depot {
	return &Depot{file: file, address: address}
}

// offerTo returns the session with an offer that holds until ctx ends. A nil Depot offers nothing.
func (d *Depot) offerTo(ctx context.Context, s Session) Session {
	if d == nil || s.Request.JAR.Size < leastOffered {
		return s
	}
	terms := &wire.Offer{IP: d.address.Addr().AsSlice(), Port: int(d.address.Port()), Path: DepotPath + rand.Text(), Key: make([]byte, wire.KeyBytes)}
	_, _ = rand.Read(terms.Key) // It never fails.
	stream, err := terms.Cipher()
	if err != nil {
		return s
	}
	o := &offer{session: ctx, size: s.Request.JAR.Size, cipher: stream, released: make(chan struct{})}
	d.offers.Store(terms.Path, o)
	context.AfterFunc(ctx, func() { d.offers.Delete(terms.Path) })
	s.Request.JAR.Offer = terms

	onPhase, release := s.OnPhase, sync.OnceFunc(func() { close(o.released) })
	s.OnPhase = func(phase wire.Phase) {
		if onPhase != nil {
			onPhase(phase)
		}
		if phase == wire.PhaseCopy {
			release()
		}
	}
	return s
}

func (d *Depot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, _ := d.offers.LoadAndDelete(r.URL.Path)
	o, ok := found.(*offer)
	if !ok || o.session.Err() != nil {
		http.NotFound(w, r)
		return
	}
	file, err := os.Open(d.file)
	if err != nil {
		http.Error(w, "the JAR cannot be read", http.StatusInternalServerError)
		return
	}
	defer file.Close() //nolint:errcheck // It is only read.
	// A pod that stops reading holds the connection no longer than its session lasts.
	control := http.NewResponseController(w)
	defer context.AfterFunc(o.session, func() { _ = control.SetWriteDeadline(time.Now()) })()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(o.size, 10))
	// The helper asks over exec for what it lacks, so an error here needs no report.
	encrypted := cipher.StreamReader{S: o.cipher, R: file}
	if _, err := io.CopyN(w, encrypted, o.size-1); err == nil && control.Flush() == nil && o.await() {
		_, _ = io.CopyN(w, encrypted, 1)
	}
}

// await reports whether the session goes on after OnPhase. Only the JAR's last byte waits for that.
func (o *offer) await() bool {
	select {
	case <-o.released:
	case <-o.session.Done():
	}
	return o.session.Err() == nil
}
