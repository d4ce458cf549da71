package helmctl

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"
)

// embeddedChart is a chart's files.
type embeddedChart struct {
	files  []*loader.BufferedFile
	digest []byte
}

// readChart reads the chart in dir, with the sibling charts that it depends on.
func readChart(assets fs.FS, dir string) (*embeddedChart, error) {
	c := &embeddedChart{}
	if err := c.read(assets, dir, ""); err != nil {
		return nil, fmt.Errorf("chart %s: %w", dir, err)
	}
	if _, err := c.load(); err != nil {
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

func (c *embeddedChart) read(assets fs.FS, dir, prefix string) error {
	var metadata chart.Metadata
	err := fs.WalkDir(assets, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(assets, name)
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
		if err := c.read(assets, path.Join(path.Dir(dir), dependency.Name), prefix+"charts/"+dependency.Name+"/"); err != nil {
			return err
		}
	}
	return nil
}

// load returns a fresh copy, since Helm changes a chart that has dependencies.
func (c *embeddedChart) load() (*chart.Chart, error) { return loader.LoadFiles(c.files) }
