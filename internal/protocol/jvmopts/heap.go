package jvmopts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// MaxHeap is the largest heap that HotSpot takes with these options, in a container with this memory limit. It is 0 if that depends
// on the node's memory. Stated is false if the options leave the heap to the JVM's defaults.
func MaxHeap(options []string, limit int64) (heap int64, stated bool) {
	// smallHeap is HotSpot's least default, below which MinRAMPercentage takes over.
	const smallHeap = 125 << 20
	if heap := SizeOf(options, "-Xmx", "-XX:MaxHeapSize="); heap > 0 {
		return heap, true
	}
	memory := float64(cmp.Or(SizeOf(options, "-XX:MaxRAM="), limit))
	percent := numberOf(options, "-XX:MaxRAMPercentage=")
	if fraction := numberOf(options, "-XX:MaxRAMFraction="); percent == 0 && fraction >= 1 {
		percent = 100 / fraction
	}
	if memory == 0 {
		return 0, false
	}
	heap = int64(memory * cmp.Or(numberOf(options, "-XX:MinRAMPercentage="), 50) / 100)
	if heap >= smallHeap {
		heap = max(int64(memory*cmp.Or(percent, 25)/100), smallHeap)
	}
	return max(heap, SizeOf(options, "-Xms", "-XX:InitialHeapSize=")), percent > 0
}

// SizeOf returns the size that the last option with one of these prefixes gives, or 0.
func SizeOf(options []string, prefixes ...string) int64 {
	return ParseSize(lastValue(options, prefixes...))
}

// numberOf is SizeOf for a percentage or a fraction.
func numberOf(options []string, prefix string) float64 {
	if number, err := strconv.ParseFloat(lastValue(options, prefix), 64); err == nil && number > 0 && number <= 100 {
		return number
	}
	return 0
}

func lastValue(options []string, prefixes ...string) string {
	for _, option := range slices.Backward(options) {
		for _, prefix := range prefixes {
			if value, ok := strings.CutPrefix(option, prefix); ok {
				return value
			}
		}
	}
	return ""
}

// ParseSize reads a size as a JVM writes it, such as 64m, or returns 0.
func ParseSize(text string) int64 {
	const largest = 1 << 56
	digits := strings.TrimRight(text, "kKmMgGtTB")
	shift := 0
	if unit := strings.ToUpper(text[len(digits):]); unit != "" {
		shift = 10 * (strings.IndexByte("KMGT", unit[0]) + 1)
	}
	size, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || size < 0 || size > largest>>shift {
		return 0
	}
	return size << shift
}
