package agentjar

import (
	"io"
	"os"

	"remora.dev/remora/internal/protocol/settings"
)

// Stream reads the files of a scanned tree as if they lay one after another. It holds no file open.
type Stream settings.Tree

// ReadAt implements io.ReaderAt.
func (s Stream) ReadAt(p []byte, offset int64) (n int, err error) {
	for _, file := range s {
		if offset >= file.Size {
			offset -= file.Size
			continue
		}
		part := p[n:][:min(int64(len(p)-n), file.Size-offset)]
		if err := readAt(file.Source, part, offset); err != nil {
			return n, err
		}
		if n, offset = n+len(part), 0; n == len(p) {
			return n, nil
		}
	}
	return n, io.EOF
}

func readAt(name string, p []byte, offset int64) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	_, err = file.ReadAt(p, offset)
	return err
}
