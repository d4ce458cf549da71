package agentjar

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

// archive/zip would take the helper over its size limit, and indexes every class of a JAR before it opens one
// file. This reader finds a single entry.

var (
	errNotZip  = errors.New("it is not a ZIP archive")
	errNoEntry = errors.New("no such entry")
	le         = binary.LittleEndian
)

// The signatures and fixed sizes of a ZIP archive's structures.
const (
	localMark, localSize         = "PK\x03\x04", 30
	centralMark, centralSize     = "PK\x01\x02", 46
	endMark, endSize             = "PK\x05\x06", 22
	end64Mark, end64Size         = "PK\x06\x06", 56
	locator64Mark, locator64Size = "PK\x06\x07", 20
	maxComment                   = 1<<16 - 1
	stored, deflated             = 0, 8
)

// openEntry returns the content of the entry with a name, in any letter case.
func openEntry(file io.ReaderAt, size int64, name string) (io.Reader, error) {
	start, length, base, err := findDirectory(file, size)
	if err != nil {
		return nil, err
	}
	directory := bufio.NewReader(io.NewSectionReader(file, start, length))
	header := make([]byte, centralSize)
	for {
		if _, err := io.ReadFull(directory, header); errors.Is(err, io.EOF) {
			return nil, errNoEntry
		} else if err != nil || string(header[:4]) != centralMark {
			return nil, errNotZip
		}
		nameSize := int(le.Uint16(header[28:]))
		if nameSize == len(name) {
			if found, _ := directory.Peek(nameSize); strings.EqualFold(string(found), name) {
				return entryContent(file, base+int64(le.Uint32(header[42:])), int64(le.Uint32(header[20:])), le.Uint16(header[10:]))
			}
		}
		if _, err := directory.Discard(nameSize + int(le.Uint16(header[30:])) + int(le.Uint16(header[32:]))); err != nil {
			return nil, errNotZip
		}
	}
}

// findDirectory locates the central directory. base is the length of whatever precedes the archive, such as a script.
func findDirectory(file io.ReaderAt, size int64) (start, length, base int64, err error) {
	tail := make([]byte, min(size, end64Size+locator64Size+endSize+maxComment))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil && !errors.Is(err, io.EOF) {
		return 0, 0, 0, err
	}
	end := bytes.LastIndex(tail[:max(len(tail)-endSize+len(endMark), 0)], []byte(endMark))
	if end < 0 {
		return 0, 0, 0, errNotZip
	}
	length, offset := int64(le.Uint32(tail[end+12:])), int64(le.Uint32(tail[end+16:]))
	// A JAR of more than 65,535 entries has a second, wider end record.
	if end64 := end - locator64Size - end64Size; end64 >= 0 &&
		bytes.HasPrefix(tail[end64:], []byte(end64Mark)) && bytes.HasPrefix(tail[end-locator64Size:], []byte(locator64Mark)) {
		end, length, offset = end64, int64(le.Uint64(tail[end64+40:])), int64(le.Uint64(tail[end64+48:]))
	}
	start = size - int64(len(tail)-end) - length
	if length < 0 || offset < 0 || start < offset {
		return 0, 0, 0, errNotZip
	}
	return start, length, start - offset, nil
}

func entryContent(file io.ReaderAt, offset, length int64, method uint16) (io.Reader, error) {
	header := make([]byte, localSize)
	if _, err := file.ReadAt(header, offset); err != nil || string(header[:4]) != localMark {
		return nil, errNotZip
	}
	data := io.NewSectionReader(file, offset+localSize+int64(le.Uint16(header[26:]))+int64(le.Uint16(header[28:])), length)
	switch method {
	case stored:
		return data, nil
	case deflated:
		return flate.NewReader(data), nil
	default:
		return nil, errors.New("it is compressed in a way that Java cannot read")
	}
}
