package flight

import (
	"encoding/binary"
	"maps"
	"slices"

	"remora.dev/remora/internal/protocol/wire"
)

// Scrub returns a recording with only the events that Read counts, and the constants that those need. A JVM writes all of its
// recordings to the same chunks, so ours also holds what the app's own ask for: its variables, its arguments, and the text of its events.
func Scrub(recording []byte, kind wire.Event, cpu *wire.CPUUse) (clean []byte, err error) {
	defer catch(&err)
	samples, _, _ := readSamples(recording, kind, cpu)
	// A chunk is known by the address of its first byte.
	kept := map[*byte][]event{}
	for _, s := range samples {
		// The JDK's jfr tool fails on a frame that has no method.
		isWhole := !slices.ContainsFunc(s.stack.frames, func(f frame) bool { return f.name == unknownMethod })
		if isWhole && s.event.raw != nil {
			chunk := &s.event.chunk.data[0]
			kept[chunk] = append(kept[chunk], s.event)
		}
	}
	for c := range chunks(recording) {
		clean = append(clean, c.with(kept[&c.data[0]])...)
	}
	return clean, nil
}

// with encodes the chunk again, with only these of its events.
func (c *chunk) with(events []event) []byte {
	clean := slices.Clone(c.data[:headerBytes])
	var needed []reference
	seen := map[reference]bool{}
	need := func(ref reference) {
		if _, exists := c.constants[ref]; exists && !seen[ref] {
			seen[ref] = true
			needed = append(needed, ref)
		}
	}
	for _, e := range events {
		clean = append(clean, e.raw...)
		e.end(need)
	}
	// Constants refer to other constants, so the list grows on the way.
	pools := map[typeID][][]byte{}
	for i := 0; i < len(needed); i++ {
		ref := needed[i]
		pools[ref.class] = append(pools[ref.class], c.data[c.constants[ref]:c.constant(ref).end(need)])
	}

	binary.BigEndian.PutUint64(clean[checkpointAt:], uint64(len(clean)))
	clean = append(clean, checkpoint(c.header.StartTicks, pools)...)
	binary.BigEndian.PutUint64(clean[metadataAt:], uint64(len(clean)))
	clean = append(clean, c.eventAt(int(c.header.MetadataOffset)).raw...)
	binary.BigEndian.PutUint64(clean[sizeAt:], uint64(len(clean)))
	return clean
}

// checkpoint encodes constants as the only checkpoint of a chunk.
func checkpoint(ticks int64, pools map[typeID][][]byte) []byte {
	const sizeBytes, duration, distance, flags = 5, 0, 0, 0
	out := append(make([]byte, sizeBytes), checkpointType)
	out = binary.AppendUvarint(out, uint64(ticks&(1<<56-1)))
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
