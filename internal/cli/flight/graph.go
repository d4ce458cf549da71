package flight

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"remora.dev/remora/internal/protocol/wire"
)

var (
	//go:embed graph.html
	pageSource string
	//go:embed graph.js
	script string
	page   = template.Must(template.New("graph").Parse(pageSource))
)

// graph is what the page draws. Frames lists the tree depth first, so that no stack is too deep for a JSON parser.
type graph struct {
	Unit  string   `json:"unit"`
	Names []string `json:"names"`
	// Frames holds for each its depth, the index of its name, and its value.
	Frames [][3]int64 `json:"frames"`
}

type node struct {
	value    int64
	children map[string]*node
}

// WriteGraph writes a flame graph as one page that needs no network.
func WriteGraph(out io.Writer, p *profile.Profile, title string) error {
	root := &node{}
	for _, sample := range p.Sample {
		at := root
		at.value += sample.Value[0]
		for _, name := range append(outermostFirst(sample), sample.Label[classLabel]...) {
			if at.children == nil {
				at.children = map[string]*node{}
			}
			at.children[name] = cmp.Or(at.children[name], &node{})
			at = at.children[name]
			at.value += sample.Value[0]
		}
	}
	data, indexes := graph{Unit: p.SampleType[0].Unit}, map[string]int{}
	var list func(name string, n *node, depth int64)
	list = func(name string, n *node, depth int64) {
		if _, known := indexes[name]; !known {
			indexes[name], data.Names = len(data.Names), append(data.Names, name)
		}
		data.Frames = append(data.Frames, [3]int64{depth, int64(indexes[name]), n.value})
		for _, child := range slices.Sorted(maps.Keys(n.children)) {
			list(child, n.children[child], depth+1)
		}
	}
	list("all", root, 0)
	return page.Execute(out, struct {
		Title  string
		Graph  graph
		Script template.JS
	}{title, data, template.JS(script)})
}

func outermostFirst(sample *profile.Sample) (names []string) {
	for _, location := range slices.Backward(sample.Location) {
		names = append(names, location.Line[0].Function.Name)
	}
	return names
}

// Share is a method's part of a profile, from 0 to 1.
type Share struct {
	Method string
	Part   float64
}

// Top lists the methods that the most of a profile fell in, leaving out what they called. A wait for a lock counts for the
// method that asked for the lock.
func Top(p *profile.Profile, most int) (top []Share) {
	values, total := map[string]int64{}, int64(0)
	for _, sample := range p.Sample {
		names := outermostFirst(sample)
		for p.SampleType[0].Type == valueTypes[wire.Lock].Type && len(names) > 1 && isParking(names[len(names)-1]) {
			names = names[:len(names)-1]
		}
		values[names[len(names)-1]] += sample.Value[0]
		total += sample.Value[0]
	}
	for method, value := range values {
		top = append(top, Share{method, float64(value) / float64(max(total, 1))})
	}
	slices.SortFunc(top, func(a, b Share) int { return cmp.Or(cmp.Compare(b.Part, a.Part), cmp.Compare(a.Method, b.Method)) })
	return top[:min(most, len(top))]
}

func isParking(method string) bool {
	return strings.HasSuffix(method, ".Unsafe.park") || strings.HasPrefix(method, "java.util.concurrent.locks.") || isLock(method)
}
