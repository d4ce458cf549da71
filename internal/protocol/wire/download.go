package wire

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/minio/sio"
)

const (
	// connectTime is what a network policy that drops the connection costs an attach.
	connectTime = 500 * time.Millisecond
	// stallTime bounds each wait for bytes. A mesh's proxy accepts a connection before it knows that it cannot pass it on.
	stallTime = 5 * time.Second
)

var errNotTheJAR = errors.New("the answer is not the JAR")

// Offer is where the helper can get the JAR by one HTTP request, which spares the API server and the kubelet its bytes.
type Offer struct {
	// IP has 4 or 16 bytes.
	IP   []byte `json:"ip"`
	Port int    `json:"port"`
	Path string `json:"path"`
	// Key seals this one answer, and travels only over the exec stream.
	Key []byte `json:"key"`
}

// KeyBytes is the length of an Offer's Key.
const KeyBytes = 32

// Seal returns the answer for a JAR, and its length. Each 64 KiB is authenticated by itself, so exec can take over where one is not.
func (o Offer) Seal(jar io.Reader, size int64) (io.Reader, int64, error) {
	sealed, err := sio.EncryptReader(jar, o.config())
	return sealed, sealedSize(size), err
}

func (o Offer) config() sio.Config {
	return sio.Config{Key: o.Key, MinVersion: sio.Version20, MaxVersion: sio.Version20}
}

func sealedSize(size int64) int64 {
	sealed, _ := sio.EncryptedSize(uint64(size)) // It fails only past 256 TiB.
	return int64(sealed)
}

// fetch returns the offered JAR's bytes. It does without net/http, whose TLS would nearly double the helper. That is
// streamed into each container, and counts toward the pod's ephemeral storage.
func (o Offer) fetch(size int64) (io.ReadCloser, error) {
	socket, err := net.DialTimeout("tcp", (&net.TCPAddr{IP: o.IP, Port: o.Port}).String(), connectTime)
	if err != nil {
		return nil, err
	}
	body := bufio.NewReader(stallReader{socket})
	_, err = io.WriteString(socket, "GET "+o.Path+" HTTP/1.1\r\nHost: remora-attacher\r\nConnection: close\r\n\r\n")
	if err == nil {
		err = skipHeader(body, sealedSize(size))
	}
	var jar io.Reader
	if err == nil {
		jar, err = sio.DecryptReader(body, o.config())
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{jar, socket}, nil
}

type stallReader struct{ socket net.Conn }

func (i stallReader) Read(p []byte) (int, error) {
	if err := i.socket.SetReadDeadline(time.Now().Add(stallTime)); err != nil {
		return 0, err
	}
	return i.socket.Read(p)
}

// skipHeader accepts only a success with the answer's exact length, so a proxy's error page is never taken for it.
func skipHeader(from *bufio.Reader, size int64) error {
	const maxLines = 100
	sized := false
	for i := range maxLines {
		raw, err := from.ReadSlice('\n')
		line := strings.ToLower(strings.TrimSpace(string(raw)))
		switch {
		case err != nil:
			return err
		case i == 0 && !strings.HasPrefix(line, "http/1.1 200"), line == "" && !sized:
			return errNotTheJAR
		case line == "":
			return nil
		}
		sized = sized || line == "content-length: "+strconv.FormatInt(size, 10)
	}
	return errNotTheJAR
}
