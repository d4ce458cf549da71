package flight

import (
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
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
	// Origins holds for each name whose code it is, or "" if it is no code.
	Origins []origin `json:"origins"`
}

type node struct {
	value    int64
	children map[string]*node
}

func (n *node) child(name string) *node {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	if n.children[name] == nil {
		n.children[name] = &node{}
	}
	return n.children[name]
}

// WriteGraph writes a flame graph as one page that needs no network.
func (p Profile) WriteGraph(out io.Writer, title string) error {
	root, origins := &node{}, map[string]origin{}
	for _, sample := range p.Sample {
		var path []string
		for _, location := range slices.Backward(sample.Location) {
			path = append(path, nameOf(location))
			origins[nameOf(location)] = origin(location.Line[0].Function.Filename)
		}
		at := root
		at.value += sample.Value[0]
		for _, name := range append(path, sample.Label[detailLabel(p.Event)]...) {
			at = at.child(name)
			at.value += sample.Value[0]
		}
	}
	data, indexes := graph{Unit: p.SampleType[0].Unit}, map[string]int{}
	var list func(name string, n *node, depth int64)
	list = func(name string, n *node, depth int64) {
		if _, known := indexes[name]; !known {
			indexes[name] = len(data.Names)
			data.Names = append(data.Names, name)
			data.Origins = append(data.Origins, origins[name])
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
