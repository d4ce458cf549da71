package deliver

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"time"

	"remora.dev/remora/internal/helper/wire"
)

const (
	// DepotPath begins the path of each request that a Depot serves.
	DepotPath = "/jar/"
	// leastOffered is the size below which the exec stream is too quick to risk the wait for a blocked connection.
	leastOffered = 1 << 20
)

// Depot serves a JAR to the helpers of running sessions. Each learns a path that works once, over its exec stream.
type Depot struct {
	file    string
	address netip.AddrPort
	// offers maps a path to its offer.
	offers sync.Map
}

type offer struct {
	session context.Context
	size    int64
	// released is closed once the session's OnPhase has let the copy begin.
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
	path, o := DepotPath+rand.Text(), &offer{session: ctx, size: s.Request.JAR.Size, released: make(chan struct{})}
	d.offers.Store(path, o)
	context.AfterFunc(ctx, func() { d.offers.Delete(path) })
	s.Request.JAR.Offer = &wire.Offer{IP: d.address.Addr().AsSlice(), Port: int(d.address.Port()), Path: path}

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
	o := d.claim(r.URL.Path)
	if o == nil {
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
	w.Header().Set("Content-Type", "application/java-archive")
	w.Header().Set("Content-Length", strconv.FormatInt(o.size, 10))
	_, _ = io.CopyN(w, file, o.size) // The helper asks for what it lacks.
}

// claim uses up the offer of a path. It returns nil unless there is one, and its session lets the copy begin.
func (d *Depot) claim(path string) *offer {
	found, ok := d.offers.LoadAndDelete(path)
	if !ok {
		return nil
	}
	o := found.(*offer)
	select {
	case <-o.released:
	case <-o.session.Done():
	}
	if o.session.Err() != nil {
		return nil
	}
	return o
}
