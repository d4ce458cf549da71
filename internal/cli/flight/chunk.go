// Package flight reads a flight recording, and turns it into a pprof profile or a flame graph.
// A recording comes from a tenant's container, so nothing in it is trusted.
package flight

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// A recording is a row of chunks. Each has a header, and then events that begin with their size and type.
const (
	headerBytes = 68
	// The header has the chunk's size here, and the offsets of its last checkpoint and its metadata.
	sizeAt, checkpointAt, metadataAt = 8, 16, 24
	// The metadata describes each type's fields. A checkpoint holds constants, such as stacks, that events refer to.
	metadataType, checkpointType = 0, 1
)

var errDamaged = errors.New("the recording is damaged")

// catch turns a read past the end of a damaged recording into an error.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", errDamaged, cause)
	}
}

// header is the start of a chunk, as it is stored.
type header struct {
	Magic                                  [4]byte
	Major, Minor                           uint16
	Size, CheckpointOffset, MetadataOffset int64
	StartNanos, DurationNanos              int64
	StartTicks, TicksPerSecond             int64
	Features                               uint32
}

// chunk is a part of a recording that stands by itself. It is read here, since Go's library for the format skips native samples, cannot
// tell which constants an event needs, and allocates whatever a damaged count asks for.
type chunk struct {
	data   []byte
	header header
	types  map[typeID]*classInfo
	// constants holds the offset of each constant, which begins with its ID.
	constants map[reference]int
}

// reference names a constant.
type reference struct {
	class typeID
	id    int
}

// chunks panics if the recording is damaged, as all that reads a chunk does.
func chunks(recording []byte) iter.Seq[*chunk] {
	return func(yield func(*chunk) bool) {
		for rest := recording; ; {
			size := binary.BigEndian.Uint64(rest[sizeAt:])
			if size < headerBytes || size > uint64(len(rest)) {
				panic("a chunk has a wrong size")
			}
			if !yield(readChunk(rest[:size:size])) {
				return
			}
			if rest = rest[size:]; len(rest) == 0 {
				return
			}
		}
	}
}

func readChunk(data []byte) *chunk {
	c := &chunk{data: data, constants: map[reference]int{}}
	if _, err := binary.Decode(data, binary.BigEndian, &c.header); err != nil {
		panic(err)
	}
	if string(c.header.Magic[:]) != "FLR\x00" || c.header.Major != 2 {
		panic("a chunk is not in version 2 of Flight Recorder's format")
	}
	c.types = c.readTypes()
	for at := headerBytes; at < len(data); {
		e := c.eventAt(at)
		if e.kind == checkpointType {
			c.readCheckpoint(e.at)
		}
		at += len(e.raw)
	}
	return c
}

func (c *chunk) readCheckpoint(at int) {
	// Its time, its duration and the distance to the checkpoint before it come first, and then a byte of flags.
	for range 3 {
		_, at = varint(c.data, at)
	}
	pools, at := varint(c.data, at+1)
	for range pools {
		var class, count int
		class, at = varint(c.data, at)
		count, at = varint(c.data, at)
		for range count {
			id, content := varint(c.data, at)
			c.constants[reference{typeID(class), id}] = at
			at = value{c, c.types[typeID(class)], content}.end(nil)
		}
	}
}

// event is a value with its size and type in front.
type event struct {
	value
	kind typeID
	raw  []byte
}

func (c *chunk) eventAt(at int) event {
	size, next := varint(c.data, at)
	kind, next := varint(c.data, next)
	if size < next-at {
		panic("an event is smaller than its own header")
	}
	return event{value: value{c, c.types[typeID(kind)], next}, kind: typeID(kind), raw: c.data[at : at+size]}
}

// events yields those whose type has one of the names.
func (c *chunk) events(names []string) iter.Seq[event] {
	return func(yield func(event) bool) {
		for at := headerBytes; at < len(c.data); {
			e := c.eventAt(at)
			wanted := e.kind > checkpointType && e.class != nil && slices.Contains(names, e.class.Name)
			if wanted && !yield(e) {
				return
			}
			at += len(e.raw)
		}
	}
}

// constant returns the zero value for a reference to nothing.
func (c *chunk) constant(ref reference) value {
	at, found := c.constants[ref]
	if !found {
		return value{}
	}
	_, at = varint(c.data, at)
	return value{c, c.types[ref.class], at}
}
