package attacher

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyPagesThatTheFileCanRestoreAreDropped(t *testing.T) {
	assert.Equal(t, []mapping{{0x1000, 0x2000}}, cleanMappings(`1000-2000 r-xp 00000000 00:2a 7 /bin/attacher
Anonymous:             0 kB
VmFlags: rd ex mr mw me
2000-3000 r--p 00001000 00:2a 7 /bin/attacher
Anonymous:             4 kB
3000-4000 rw-p 00002000 00:2a 7 /bin/attacher
Anonymous:             0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:             0 kB
5000-6000 r-xp 00000000 00:00 0 [vdso]
Anonymous:             0 kB
`))
}
