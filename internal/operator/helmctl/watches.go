package helmctl

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/operator-framework/helm-operator-plugins/pkg/watches"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"remora.dev/remora"
)

// loadWatch reads a kind's entry of the embedded watches.yaml. The library's own loader reads only from disk.
func loadWatch(kind string) (watches.Watch, error) {
	text, err := remora.Assets.ReadFile("watches.yaml")
	if err != nil {
		return watches.Watch{}, err
	}
	var all []watches.Watch
	if err := yaml.UnmarshalStrict(text, &all); err != nil {
		return watches.Watch{}, fmt.Errorf("watches.yaml: %w", err)
	}
	i := slices.IndexFunc(all, func(w watches.Watch) bool { return w.Kind == kind })
	if i < 0 {
		return watches.Watch{}, fmt.Errorf("watches.yaml does not declare %s", kind)
	}
	return all[i], nil
}

// Chart is an embedded chart.
type Chart struct {
	files  []*loader.BufferedFile
	digest []byte
}

// ReadChart reads the embedded chart in dir, with the sibling charts that it depends on.
func ReadChart(dir string) (*Chart, error) {
	c := &Chart{}
	if err := c.read(dir, ""); err != nil {
		return nil, fmt.Errorf("chart %s: %w", dir, err)
	}
	hash := sha256.New()
	for _, file := range c.files {
		hash.Write([]byte(file.Name))
		hash.Write(file.Data)
	}
	c.digest = hash.Sum(nil)
	return c, nil
}

func (c *Chart) read(dir, prefix string) error {
	var metadata chart.Metadata
	err := fs.WalkDir(remora.Assets, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := remora.Assets.ReadFile(name)
		if err != nil {
			return err
		}
		relative := strings.TrimPrefix(name, dir+"/")
		c.files = append(c.files, &loader.BufferedFile{Name: prefix + relative, Data: data})
		if relative == "Chart.yaml" {
			return yaml.Unmarshal(data, &metadata)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, dependency := range metadata.Dependencies {
		if err := c.read(path.Join(path.Dir(dir), dependency.Name), prefix+"charts/"+dependency.Name+"/"); err != nil {
			return err
		}
	}
	return nil
}

// Load returns a fresh copy, since Helm changes a chart that has dependencies.
func (c *Chart) Load() (*chart.Chart, error) { return loader.LoadFiles(c.files) }
