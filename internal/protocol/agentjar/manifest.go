package agentjar

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
)

const (
	manifestName = "META-INF/MANIFEST.MF"
	// maxManifestBytes bounds the read. Only the main section counts, and it comes first.
	maxManifestBytes = 1 << 20
)

// ReadManifest returns the main attributes of a JAR's manifest, by name in lower case.
func ReadManifest(file io.ReaderAt, size int64) (map[string]string, error) {
	archive, err := zip.NewReader(withBlankComment(file, size), size)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(archive.File, func(entry *zip.File) bool { return strings.EqualFold(entry.Name, manifestName) })
	if i < 0 {
		return nil, errors.New("it has no " + manifestName)
	}
	content, err := archive.File[i].Open()
	if err != nil {
		return nil, err
	}
	defer content.Close() //nolint:errcheck // It is only read.
	text, err := io.ReadAll(io.LimitReader(content, maxManifestBytes))
	return parseManifest(string(text)), err
}

// withBlankComment hides the text of an archive's comment. archive/zip takes a signature in there for the end record,
// where Java goes on to the record whose comment ends with the file.
func withBlankComment(file io.ReaderAt, size int64) io.ReaderAt {
	const signature, recordSize = "PK\x05\x06", 22
	tail := make([]byte, min(size, recordSize+math.MaxUint16))
	_, _ = file.ReadAt(tail, size-int64(len(tail))) // archive/zip reads the same bytes, and reports an error.
	for start := len(tail) - recordSize; start >= 0; start-- {
		comment := len(tail) - start - recordSize
		if bytes.HasPrefix(tail[start:], []byte(signature)) && int(binary.LittleEndian.Uint16(tail[start+recordSize-2:])) == comment {
			return blanked{file: file, from: size - int64(comment)}
		}
	}
	return file
}

// blanked reads zeros from an offset on.
type blanked struct {
	file io.ReaderAt
	from int64
}

func (b blanked) ReadAt(p []byte, offset int64) (int, error) {
	n, err := b.file.ReadAt(p, offset)
	clear(p[min(max(b.from-offset, 0), int64(n)):n])
	return n, err
}

func parseManifest(text string) map[string]string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	main, _, _ := strings.Cut(text, "\n\n")
	attributes := map[string]string{}
	for line := range strings.SplitSeq(strings.ReplaceAll(main, "\n ", ""), "\n") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			attributes[strings.ToLower(name)] = strings.TrimSpace(value)
		}
	}
	return attributes
}
