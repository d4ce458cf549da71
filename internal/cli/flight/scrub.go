// Package flight reads a flight recording, and turns it into a pprof profile or a flame graph.
// A recording comes from a tenant's container, so nothing in it is trusted.
package flight

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/grafana/jfr-parser/parser"
	"github.com/grafana/jfr-parser/parser/types/def"

	"remora.dev/remora/internal/protocol/wire"
)

// A recording is a row of chunks. Each has a header, and then events that begin with their size and type.
const (
	headerBytes = 68
	// The header has the chunk's size here, and the places of its last checkpoint and its metadata.
	sizeAt, checkpointAt, metadataAt = 8, 16, 24
	// A checkpoint holds constants, such as stacks, and the distance to the checkpoint before it.
	metadataType, checkpointType = 0, 1
	longestVarint                = 9
)

var errDamaged = errors.New("the recording is damaged")

// Scrub returns a recording with only the events of one kind. A JVM writes all of its recordings to the same chunks, so ours
// also holds what the app's own ask for, such as its variables, properties and arguments.
func Scrub(recording []byte, event wire.Event) (clean []byte, err error) {
	defer catch(&err)
	if len(recording) == 0 {
		return nil, errDamaged
	}
	for len(recording) > 0 {
		size := binary.BigEndian.Uint64(recording[sizeAt:])
		if size < headerBytes || size > uint64(len(recording)) {
			return nil, errDamaged
		}
		chunk := recording[:size:size]
		p := parser.NewParser(chunk, parser.Options{})
		if _, err := p.ParseEvent(); err != nil && !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
		clean, recording = append(clean, scrubChunk(chunk, typesOf(&p.TypeMap, event))...), recording[size:]
	}
	return clean, nil
}

// catch turns a read past the end of a damaged recording into an error.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", errDamaged, cause)
	}
}

func typesOf(types *def.TypeMap, event wire.Event) []def.TypeID {
	switch event {
	case wire.Alloc:
		return []def.TypeID{types.T_ALLOC_SAMPLE, types.T_ALLOC_IN_NEW_TLAB, types.T_ALLOC_OUTSIDE_TLAB}
	case wire.Lock:
		return []def.TypeID{types.T_MONITOR_ENTER, types.T_THREAD_PARK}
	default:
		return []def.TypeID{types.T_EXECUTION_SAMPLE}
	}
}

func scrubChunk(chunk []byte, keep []def.TypeID) []byte {
	clean, moved := slices.Clone(chunk[:headerBytes]), map[int]int{}
	for at := headerBytes; at < len(chunk); {
		size, next := varint(chunk, at)
		kind, next := varint(chunk, next)
		if size < next-at {
			panic("an event is smaller than its own header")
		}
		if kind == metadataType || kind == checkpointType {
			moved[at] = len(clean)
		}
		if kind == checkpointType {
			// Its time and its duration come first. A negative number has the full length.
			_, next = varint(chunk, next)
			_, next = varint(chunk, next)
			clean = append(clean, chunk[at:at+size]...)
			if distance, _ := varint(chunk, next); distance != 0 {
				putVarint(clean[moved[at]+next-at:], moved[at+distance]-moved[at])
			}
		} else if kind == metadataType || slices.Contains(keep, def.TypeID(kind)) {
			clean = append(clean, chunk[at:at+size]...)
		}
		at += size
	}
	binary.BigEndian.PutUint64(clean[sizeAt:], uint64(len(clean)))
	for _, field := range []int{checkpointAt, metadataAt} {
		binary.BigEndian.PutUint64(clean[field:], uint64(moved[int(binary.BigEndian.Uint64(chunk[field:]))]))
	}
	return clean
}

// varint reads a number of JFR's, whose ninth byte has eight bits where encoding/binary's has seven.
func varint(data []byte, at int) (value, next int) {
	for i := range longestVarint - 1 {
		value |= int(data[at+i]&0x7f) << (7 * i)
		if data[at+i] < 0x80 {
			return value, at + i + 1
		}
	}
	return value | int(data[at+longestVarint-1])<<56, at + longestVarint
}

func putVarint(to []byte, value int) {
	for i := range longestVarint - 1 {
		to[i] = byte(value>>(7*i)) | 0x80
	}
	to[longestVarint-1] = byte(value >> 56)
}
