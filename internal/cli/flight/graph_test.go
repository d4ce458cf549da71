package flight

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/protocol/wire"
	"remora.dev/remora/test/tools"
)

// at makes a sample with a stack in Java code, but for frames whose name begins with their origin and a colon.
func at(outermostFirst ...string) sample {
	s := sample{kind: javaSample, stack: &stack{}, value: int64(wire.SamplePeriod)}
	for _, name := range slices.Backward(outermostFirst) {
		f := frame{name: name, origin: javaCode}
		if prefix, rest, found := strings.Cut(name, ":"); found {
			f = frame{name: rest, origin: origin(prefix)}
		}
		s.stack.frames = append(s.stack.frames, f)
	}
	return s
}

func times(count int, s sample) []sample { return slices.Repeat([]sample{s}, count) }

func evaluate[T any](ctx context.Context, t *testing.T, expression string) T {
	t.Helper()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression))
	require.NoError(t, err)
	return value
}

func TestTheGraphColoursZoomsAndSearchesInABrowser(t *testing.T) {
	tools.Debian(t, "chromium")
	const markup = `</script><img src=x onerror="document.title='ran'"><!--`
	p := build(slices.Concat(times(60, at("main", "price", "native:round")), times(15, at("main", "price", "price")), times(25, at("main", "jvm:"+markup))), wire.CPU)
	file, err := os.Create(filepath.Join(t.TempDir(), "graph.html"))
	require.NoError(t, err)
	require.NoError(t, p.WriteGraph(file, "pod/<b>shop"))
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
	assert.Equal(t, map[string]string{"all": "100%", "main": "100%", "price": "100%", "round": "80%"}, widths(chromedp.Click(chromedp.CSS(`[title^="price: 750"]`))))
	assert.Equal(t, whole, widths(chromedp.Click(chromedp.CSS("#reset"))))

	// The strongest of red, green and blue tells the three kinds apart.
	strongest := evaluate[map[string]int](ctx, t, `Object.fromEntries([...document.querySelectorAll(".frame, #legend span")].map((f) => {
		const rgb = getComputedStyle(f).backgroundColor.match(/[\d.]+/g).map(Number);
		return [f.textContent, rgb.indexOf(Math.max(...rgb))];
	}))`)
	for name, want := range map[string]int{"price": 0, "Java": 0, markup: 1, "JVM": 1, "round": 2, "Native": 2} {
		assert.Equal(t, want, strongest[name], name)
	}

	require.NoError(t, chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS("#search"), "PRI")))
	assert.Equal(t, "75.0% matched", evaluate[string](ctx, t, `document.getElementById("matched").textContent`))
	assert.Equal(t, 2, evaluate[int](ctx, t, `document.querySelectorAll(".match").length`))
	assert.Equal(t, "pod/<b>shop", evaluate[string](ctx, t, "document.title"))
	assert.Zero(t, evaluate[int](ctx, t, "document.images.length"))
	assert.Len(t, requests, 1, "the page loads nothing else")
}
