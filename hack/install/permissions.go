package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// rule is an entry of the chart's files/rbac.yaml.
type rule struct {
	Scope         string   `json:"scope"`
	When          string   `json:"when"`
	Named         bool     `json:"named"`
	APIGroups     []string `json:"apiGroups"`
	Resources     []string `json:"resources"`
	ResourceNames []string `json:"resourceNames"`
	Verbs         []string `json:"verbs"`
	Reason        string   `json:"reason"`
}

var (
	scopes     = map[string]string{"cluster": "cluster", "watched": "watched", "own": "its own"}
	conditions = map[string]string{"": "", "liveAttach": ", with live attach", "ownCertificate": ", with no mounted certificate"}
	table      = regexp.MustCompile(`(?s)(<!-- permissions: generated[^>]*-->\n).*(<!-- end of permissions -->)`)
)

func writePermissionTable() error {
	const source, page = chart + "/files/rbac.yaml", "docs/security.md"
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	var file struct {
		Rules []rule `json:"rules"`
	}
	if err := yaml.UnmarshalStrict(data, &file); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	rows := "| Where | Resources | Verbs | Why |\n|---|---|---|---|\n"
	for _, r := range file.Rules {
		if _, known := conditions[r.When]; !known || scopes[r.Scope] == "" || r.Reason == "" {
			return fmt.Errorf("%s: the rule for %v needs a reason, a known scope and a known condition", source, r.Resources)
		}
		rows += r.row()
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	at := table.FindSubmatchIndex(text)
	if at == nil {
		return fmt.Errorf("%s has lost the comments around its table of permissions", page)
	}
	return os.WriteFile(page, slices.Concat(text[:at[3]], []byte(rows), text[at[4]:]), 0o644)
}

func (r rule) row() string {
	resources := "`" + strings.Join(r.Resources, "`, `") + "`"
	if r.Named || len(r.ResourceNames) > 0 {
		resources += " (only its own)"
	}
	return fmt.Sprintf("| %s%s | %s | %s | %s |\n", scopes[r.Scope], conditions[r.When], resources, strings.Join(r.Verbs, ", "), r.Reason)
}
