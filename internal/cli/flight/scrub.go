package flight

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/grafana/jfr-parser/parser/types/def"

	"remora.dev/remora/internal/protocol/wire"
)

// The types of event that profiles are made of.
const (
	javaSample       = "jdk.ExecutionSample"
	nativeSample     = "jdk.NativeMethodSample"
	allocationSample = "jdk.ObjectAllocationSample"
	newTLAB          = "jdk.ObjectAllocationInNewTLAB"
	outsideTLAB      = "jdk.ObjectAllocationOutsideTLAB"
	monitorEnter     = "jdk.JavaMonitorEnter"
	threadPark       = "jdk.ThreadPark"
)

var eventTypes = map[wire.Event][]string{
	wire.CPU:   {javaSample, nativeSample},
	wire.Alloc: {allocationSample, newTLAB, outsideTLAB},
	wire.Lock:  {monitorEnter, threadPark},
}

// Scrub returns a recording with only the events of one kind, and the constants that those need. A JVM writes all of its recordings
// to the same chunks, so ours also holds what the app's own ask for: its variables, its arguments, and the text of its events.
func Scrub(recording []byte, kind wire.Event) (clean []byte, err error) {
	defer catch(&err)
	for c := range chunks(recording) {
		clean = append(clean, c.scrub(eventTypes[kind])...)
	}
	return clean, nil
}

func (c *chunk) scrub(keep []string) []byte {
	clean := slices.Clone(c.data[:headerBytes])
	var needed []reference
	seen := map[reference]bool{}
	need := func(ref reference) {
		if _, exists := c.constants[ref]; exists && !seen[ref] {
			seen[ref] = true
			needed = append(needed, ref)
		}
	}
	broken := map[value]bool{}
	for e := range c.events(keep) {
		// The JDK's jfr tool fails on a frame that has no method.
		trace := e.field("stackTrace")
		if _, known := broken[trace]; !known {
			broken[trace] = slices.ContainsFunc(trace.items("frames"), func(frame value) bool { return frame.field("method") == value{} })
		}
		if broken[trace] {
			continue
		}
		clean = append(clean, e.raw...)
		e.end(need)
	}
	// Constants refer to other constants, so the list grows on the way.
	pools := map[def.TypeID][][]byte{}
	for i := 0; i < len(needed); i++ {
		ref := needed[i]
		pools[ref.class] = append(pools[ref.class], c.data[c.constants[ref]:c.constant(ref).end(need)])
	}

	binary.BigEndian.PutUint64(clean[checkpointAt:], uint64(len(clean)))
	clean = append(clean, checkpoint(c.header.StartTicks, pools)...)
	binary.BigEndian.PutUint64(clean[metadataAt:], uint64(len(clean)))
	clean = append(clean, c.eventAt(c.header.OffsetMeta).raw...)
	binary.BigEndian.PutUint64(clean[sizeAt:], uint64(len(clean)))
	return clean
}

// checkpoint encodes constants as the only checkpoint of a chunk.
func checkpoint(ticks uint64, pools map[def.TypeID][][]byte) []byte {
	const sizeBytes, duration, distance, flags = 5, 0, 0, 0
	out := append(make([]byte, sizeBytes), checkpointType)
	out = binary.AppendUvarint(out, ticks&(1<<56-1))
	out = append(out, duration, distance, flags)
	out = binary.AppendUvarint(out, uint64(len(pools)))
	for _, class := range slices.Sorted(maps.Keys(pools)) {
		out = binary.AppendUvarint(out, uint64(class))
		out = binary.AppendUvarint(out, uint64(len(pools[class])))
		out = append(out, slices.Concat(pools[class]...)...)
	}
	// The size counts its own bytes, so it is padded to a fixed length.
	for i := range sizeBytes {
		out[i] = byte(len(out)>>(7*i)) | 0x80
	}
	out[sizeBytes-1] &^= 0x80
	return out
}
