package flight

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/tools"
)

func sample(value int64, outermostFirst ...string) *profile.Sample {
	s := &profile.Sample{Value: []int64{value}}
	for _, name := range outermostFirst {
		s.Location = append([]*profile.Location{{Line: []profile.Line{{Function: &profile.Function{Name: name}}}}}, s.Location...)
	}
	return s
}

func evaluate[T any](ctx context.Context, t *testing.T, expression string) T {
	t.Helper()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression))
	require.NoError(t, err)
	return value
}

func TestTheGraphZoomsAndSearchesInABrowser(t *testing.T) {
	tools.Debian(t, "chromium")
	const markup = `</script><img src=x onerror="document.title='ran'"><!--`
	p := &profile.Profile{SampleType: []*profile.ValueType{new(valueTypes[wire.CPU])}, Sample: []*profile.Sample{
		sample(60, "main", "price", "round"), sample(15, "main", "price", "price"), sample(25, "main", markup),
	}}
	file, err := os.Create(filepath.Join(t.TempDir(), "graph.html"))
	require.NoError(t, err)
	require.NoError(t, WriteGraph(file, p, "pod/<b>shop"))
	require.NoError(t, file.Close())

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	requests := make(chan string, 100)
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		if request, ok := event.(*network.EventRequestWillBeSent); ok {
			requests <- request.Request.URL
		}
	}))
	widths := func(after chromedp.Action[chromedp.Void]) map[string]string {
		require.NoError(t, chromedp.Do(ctx, after))
		return evaluate[map[string]string](ctx, t, `Object.fromEntries([...document.querySelectorAll(".frame")].reverse().map((f) => [f.textContent, f.style.width]))`)
	}

	whole := map[string]string{"all": "100%", "main": "100%", "price": "75%", "round": "60%", markup: "25%"}
	assert.Equal(t, whole, widths(chromedp.Navigate("file://"+file.Name())))
	assert.Equal(t, map[string]string{"all": "100%", "main": "100%", "price": "100%", "round": "80%"}, widths(chromedp.Click(chromedp.CSS(`[title^="price: 75"]`))))
	assert.Equal(t, whole, widths(chromedp.Click(chromedp.CSS("#reset"))))

	require.NoError(t, chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS("#search"), "PRI")))
	assert.Equal(t, "75.0% matched", evaluate[string](ctx, t, `document.getElementById("matched").textContent`))
	assert.Equal(t, 2, evaluate[int](ctx, t, `document.querySelectorAll(".match").length`))
	assert.Equal(t, "pod/<b>shop", evaluate[string](ctx, t, "document.title"))
	assert.Zero(t, evaluate[int](ctx, t, "document.images.length"))
	assert.Len(t, requests, 1, "the page loads nothing else")
}

func TestADamagedRecordingIsAnError(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for size := range 300 {
		data := make([]byte, size)
		_, _ = random.Read(data)
		copy(data, "FLR\x00\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00"+string([]byte{byte(size)}))
		_, err := Scrub(data, wire.CPU)
		require.ErrorIs(t, err, errDamaged, size)
	}
}
