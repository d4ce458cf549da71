package wire

import (
	"bufio"
	"crypto/cipher"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// connectTime is what a network policy that drops the connection costs an attach.
	connectTime = 500 * time.Millisecond
	// stallTime bounds each wait for bytes. A mesh's proxy accepts a connection before it knows that it cannot pass it on.
	stallTime = 5 * time.Second
)

var errNotTheJAR = errors.New("the answer is not the JAR")

// fetch returns the offered JAR's bytes. It speaks HTTP by hand, since package net would not fit in the helper.
func (o Offer) fetch(size int64) (io.ReadCloser, error) {
	stream, err := o.Cipher()
	if err != nil {
		return nil, err
	}
	socket, err := connect(o.IP, o.Port)
	if err != nil {
		return nil, err
	}
	body := bufio.NewReader(impatient{socket})
	// The write waits until the connection stands.
	if err = socket.SetWriteDeadline(time.Now().Add(connectTime)); err == nil {
		_, err = socket.WriteString("GET " + o.Path + " HTTP/1.1\r\nHost: remora-attacher\r\nConnection: close\r\n\r\n")
	}
	if err == nil {
		err = skipHeader(body, size)
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{cipher.StreamReader{S: stream, R: body}, socket}, nil
}

type impatient struct{ socket *os.File }

func (i impatient) Read(p []byte) (int, error) {
	if err := i.socket.SetReadDeadline(time.Now().Add(stallTime)); err != nil {
		return 0, err
	}
	return i.socket.Read(p)
}

func connect(ip []byte, port int) (*os.File, error) {
	var family int
	var address syscall.Sockaddr
	switch len(ip) {
	case 4:
		family, address = syscall.AF_INET, &syscall.SockaddrInet4{Addr: [4]byte(ip), Port: port}
	case 16:
		family, address = syscall.AF_INET6, &syscall.SockaddrInet6{Addr: [16]byte(ip), Port: port}
	default:
		return nil, syscall.EAFNOSUPPORT
	}
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	if err = syscall.SetNonblock(fd, true); err == nil {
		err = syscall.Connect(fd, address)
	}
	if err != nil && !errors.Is(err, syscall.EINPROGRESS) {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return os.NewFile(uintptr(fd), "offer"), nil
}

// skipHeader accepts only a success with the JAR's exact length, so a proxy's error page is never taken for it.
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
