package attach

import (
	"context"
	"slices"
	"strings"

	"remora.dev/remora/internal/incontainer/jvm"
	"remora.dev/remora/internal/protocol/jvmopts"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Room is the JVM's Room, with the heap and the metaspace as a HotSpot JVM itself gives them. The answers come from native code, and
// take nothing of either.
// The heap's use includes garbage.
func Room(ctx context.Context, j jvm.JVM) (room settings.Room, err error) {
	ask := func(command string) (output string) {
		if err == nil && !j.OpenJ9 {
			if output, err = Ask(ctx, j, command); reason.CommandFailed.Is(err) {
				output, err = "", nil
			}
		}
		return output
	}
	j.Options = append(slices.Clip(j.Options), strings.Fields(ask("VM.flags"))...)
	room = j.Room()
	room.Heap.Used, room.Metaspace.Used = parseUsed(ask("GC.heap_info"))
	if room.Metaspace.Limit > 0 && room.Metaspace.Used == 0 {
		// From JDK 25 it has a command of its own.
		_, room.Metaspace.Used = parseUsed(ask("VM.metaspace basic"))
	}
	return room, err
}

// parseUsed sums the lines of the generations, which say "used 12K" or, for Shenandoah, "12K used".
func parseUsed(text string) (heap, metaspace int64) {
	for line := range strings.Lines(text) {
		words := strings.Fields(strings.ReplaceAll(line, ",", " "))
		for i, word := range words {
			if word != "used" || i == 0 || words[0] == "class" {
				continue
			}
			size := words[min(i+1, len(words)-1)]
			if i == len(words)-1 {
				size = words[i-1]
			}
			if words[0] == "Metaspace" {
				metaspace = jvmopts.ParseSize(size)
			} else {
				heap += jvmopts.ParseSize(size)
			}
		}
	}
	return heap, metaspace
}

// YoungBytes is what the young generation holds, if the collector keeps that apart from the rest of the heap. G1 does not.
func YoungBytes(ctx context.Context, j jvm.JVM) (int64, error) {
	info, err := Ask(ctx, j, "GC.heap_info")
	if err != nil && !reason.CommandFailed.Is(err) {
		return 0, err
	}
	for line := range strings.Lines(info) {
		for _, name := range []string{"def new generation", "par new generation", "DefNew", "PSYoungGen"} {
			if strings.Contains(line, name) {
				young, _ := parseUsed(line)
				return young, nil
			}
		}
	}
	return 0, nil
}
