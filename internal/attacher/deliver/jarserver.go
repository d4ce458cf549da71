package deliver

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"remora.dev/remora/internal/protocol/wire"
)

const (
	// JARPath begins the path of each request that a JARServer serves.
	JARPath = "/jar/"
	// minOfferedBytes is the size below which the exec stream is too quick to risk the wait for a blocked connection.
	minOfferedBytes = 1 << 20
)

// JARServer serves each running session's JAR to its helper. Each learns a path that works once, and the key
// that encrypts the answer, over its exec stream.
type JARServer struct {
	address netip.AddrPort
	// offers maps a path to its offer.
	offers sync.Map
}

type offer struct {
	session context.Context
	sealed  io.Reader
	size    int64
}

// NewJARServer returns the handler for JARPath on a server that pods reach at address.
func NewJARServer(address netip.AddrPort) *JARServer {
	return &JARServer{address: address}
}

// offerTo returns the session with an offer that holds until ctx ends. A nil JARServer offers nothing.
func (j *JARServer) offerTo(ctx context.Context, s Session) Session {
	if j == nil || s.JAR == nil || s.Request.JAR.Size < minOfferedBytes {
		return s
	}
	terms := &wire.Offer{IP: j.address.Addr().AsSlice(), Port: int(j.address.Port()), Path: JARPath + rand.Text(), Key: make([]byte, wire.KeyBytes)}
	_, _ = rand.Read(terms.Key) // It never fails.
	sealed, size, err := terms.Seal(io.NewSectionReader(s.JAR, 0, s.Request.JAR.Size), s.Request.JAR.Size)
	if err != nil {
		return s
	}
	o := &offer{session: ctx, sealed: sealed, size: size}
	j.offers.Store(terms.Path, o)
	context.AfterFunc(ctx, func() { j.offers.Delete(terms.Path) })
	s.Request.JAR.Offer = terms
	return s
}

func (j *JARServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, _ := j.offers.LoadAndDelete(r.URL.Path)
	o, ok := found.(*offer)
	if !ok || o.session.Err() != nil {
		http.NotFound(w, r)
		return
	}
	// A pod that stops reading holds the connection no longer than its session lasts.
	control := http.NewResponseController(w)
	defer context.AfterFunc(o.session, func() { _ = control.SetWriteDeadline(time.Now()) })()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(o.size, 10))
	// The helper asks over exec for what it lacks, so an error here needs no report.
	_, _ = io.CopyN(w, o.sealed, o.size)
}
