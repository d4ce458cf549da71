package helmctl

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/operator-framework/helm-operator-plugins/pkg/watches"
	"helm.sh/helm/v3/pkg/strvals"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// Watch is a checked entry of watches.yaml.
type Watch struct {
	watches.Watch

	chart    *embeddedChart
	selector labels.Selector
	// overrides is OverrideValues as a JSON merge patch of the chart's values, or nil.
	overrides []byte
}

// ReadWatches reads watches.yaml and its charts, and refuses what Remora does not support. The library's own loader reads
// only from disk, and passes over unknown fields.
func ReadWatches(assets fs.FS) ([]Watch, error) {
	text, err := fs.ReadFile(assets, "watches.yaml")
	if err != nil {
		return nil, err
	}
	var entries []watches.Watch
	if err := yaml.UnmarshalStrict(text, &entries); err != nil {
		return nil, fmt.Errorf("watches.yaml: %w", err)
	}
	var all []Watch
	for i, entry := range entries {
		watch, err := newWatch(assets, entry)
		// Controllers and releases are named after the kind alone.
		if slices.ContainsFunc(all, func(other Watch) bool { return strings.EqualFold(other.Kind, entry.Kind) }) {
			err = errors.New("an earlier entry has the same kind")
		}
		if err != nil {
			return nil, fmt.Errorf("watches.yaml, entry %d (%s): %w", i+1, entry.Kind, err)
		}
		all = append(all, watch)
	}
	return all, nil
}

func newWatch(assets fs.FS, entry watches.Watch) (w Watch, err error) {
	w.Watch = entry
	switch {
	case w.Group == "" || w.Version == "" || w.Kind == "" || w.ChartPath == "":
		return w, errors.New("group, version, kind and chart are required")
	case ptr.Deref(w.MaxConcurrentReconciles, 1) < 1:
		return w, errors.New("maxConcurrentReconciles is less than 1")
	case w.ReconcilePeriod != nil && w.ReconcilePeriod.Duration < 0:
		return w, errors.New("reconcilePeriod is negative")
	}
	if w.selector, err = metav1.LabelSelectorAsSelector(new(ptr.Deref(w.Selector, metav1.LabelSelector{}))); err != nil {
		return w, fmt.Errorf("selector: %w", err)
	}
	if w.overrides, err = w.overridePatch(); err != nil {
		return w, err
	}
	w.chart, err = readChart(assets, w.ChartPath)
	return w, err
}

func (w Watch) overriddenKeys() []string { return slices.Sorted(maps.Keys(w.OverrideValues)) }

// overridePatch reads each key and value as helm --set-string does.
func (w Watch) overridePatch() ([]byte, error) {
	if len(w.OverrideValues) == 0 {
		return nil, nil
	}
	values := map[string]any{}
	for _, key := range w.overriddenKeys() {
		value, err := expand(w.OverrideValues[key])
		if err == nil {
			err = strvals.ParseIntoString(key+"="+value, values)
		}
		if err != nil {
			return nil, fmt.Errorf("overrideValues[%s]: %w", key, err)
		}
	}
	return json.Marshal(values)
}

// expand treats an override as Operator SDK's Helm operator does: first $VARIABLES, then a template with Sprig's functions.
func expand(value string) (string, error) {
	parsed, err := template.New("value").Funcs(sprig.TxtFuncMap()).Parse(os.ExpandEnv(value))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsed.Execute(&text, nil)
	return text.String(), err
}
