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
)

func writePermissionTables() error {
	const source, page = chart + "/files/rbac.yaml", "docs/security.md"
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	var byProgram map[string][]rule
	if err := yaml.UnmarshalStrict(data, &byProgram); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	for program, rules := range byProgram {
		rows := "| Where | Resources | Verbs | Why |\n|---|---|---|---|\n"
		for _, r := range rules {
			if _, known := conditions[r.When]; !known || scopes[r.Scope] == "" || r.Reason == "" {
				return fmt.Errorf("%s: the rule for %v needs a reason, a known scope and a known condition", source, r.Resources)
			}
			rows += r.row()
		}
		table := regexp.MustCompile(`(?s)(<!-- permissions of the ` + program + `: generated[^>]*-->\n).*?(<!-- end of permissions -->)`)
		at := table.FindSubmatchIndex(text)
		if at == nil {
			return fmt.Errorf("%s has lost the comments around its table of the %s's permissions", page, program)
		}
		text = slices.Concat(text[:at[3]], []byte(rows), text[at[4]:])
	}
	return os.WriteFile(page, text, 0o644)
}

func (r rule) row() string {
	resources := "`" + strings.Join(r.Resources, "`, `") + "`"
	if r.Named || len(r.ResourceNames) > 0 {
		resources += " (only its own)"
	}
	return fmt.Sprintf("| %s%s | %s | %s | %s |\n", scopes[r.Scope], conditions[r.When], resources, strings.Join(r.Verbs, ", "), r.Reason)
}
