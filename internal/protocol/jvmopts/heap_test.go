package jvmopts

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMaxHeap(t *testing.T) {
	const mib = 1 << 20
	for _, test := range []struct {
		options     string
		limit, want int64
		stated      bool
	}{
		{"", 1024 * mib, 256 * mib, false},
		{"", 384 * mib, 125 * mib, false},
		{"", 128 * mib, 64 * mib, false},
		{"-XX:MaxRAMPercentage=75", 0, 0, false},
		{"-XX:MaxRAMPercentage=75.0", 384 * mib, 288 * mib, true},
		{"-XX:MaxRAMFraction=2", 1024 * mib, 512 * mib, true},
		{"-Xmx1g -XX:MaxRAMPercentage=75 -Xmx200m", 1024 * mib, 200 * mib, true},
		{"-Xms600m", 1024 * mib, 600 * mib, false},
		{"-Xmx$(HEAP) -XX:MaxRAMPercentage=NaN", 1024 * mib, 256 * mib, false},
		{"-Xmx99999999999t", 0, 0, false},
	} {
		heap, stated := MaxHeap(Words(test.options), test.limit)
		assert.Equal(t, test.want, heap, test.options)
		assert.Equal(t, test.stated, stated, test.options)
	}
}
