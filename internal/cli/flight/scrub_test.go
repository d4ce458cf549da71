//go:build linux

package flight

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/jvms"
)

func TestNoiseIsNoRecording(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for size := range 300 {
		data := make([]byte, size)
		_, _ = random.Read(data)
		copy(data, "FLR\x00\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00"+string([]byte{byte(size)}))
		_, err := Scrub(data, wire.CPU, nil)
		require.ErrorIs(t, err, errDamaged, size)
	}
}

func TestScrubbingKeepsTheProfileAndDamageIsAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "app.jfr")
	spin := jvms.JAR(t, map[string]string{"Spin.java": `public class Spin { static volatile long sum; public static void main(String[] args) {
		for (long end = System.nanoTime() + 1_000_000_000L; System.nanoTime() < end; ) for (int i = 0; i < 100_000; i++) sum += i;
	} }`}, "Main-Class: Spin")
	out, err := exec.Command(jvms.Tool(t, jvms.Default, "java"), "-XX:StartFlightRecording=settings=profile,filename="+file, "-jar", spin).CombinedOutput()
	require.NoError(t, err, "%s", out)
	recording, err := os.ReadFile(file)
	require.NoError(t, err)
	clean, err := Scrub(recording, wire.CPU, nil)
	require.NoError(t, err)
	before, err := Read(recording, wire.CPU, nil)
	require.NoError(t, err)
	after, err := Read(clean, wire.CPU, nil)
	require.NoError(t, err)
	require.Contains(t, before.String(), "Spin.main")
	require.Equal(t, before.String(), after.String())

	// Every other change hits the header, the events or the constants, which are small beside the metadata that follows them.
	random, damaged := rand.New(rand.NewPCG(1, 2)), 0
	ends := []int{int(readChunk(clean).header.MetadataOffset), len(clean)}
	for i := range 1000 {
		changed := slices.Clone(clean)
		changed[random.IntN(ends[i%2])] ^= 0x80
		if _, err := Read(changed, wire.CPU, &wire.CPUUse{}); err != nil {
			require.ErrorIs(t, err, errDamaged)
			damaged++
		}
	}
	require.Positive(t, damaged)

	// Whichever count claims four billion items, no memory is taken for them.
	for at := headerBytes; at < ends[0]+100; at++ {
		changed := slices.Clone(clean)
		copy(changed[at:], "\xff\xff\xff\xff\x0f")
		if _, err := Read(changed, wire.CPU, &wire.CPUUse{}); err != nil {
			require.ErrorIs(t, err, errDamaged)
		}
	}
}
