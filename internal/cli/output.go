package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// format is the value of --output.
type format struct {
	value   string
	allowed []string
}

// addFormatFlag adds --output. The first of the formats is the default.
func addFormatFlag(command *cobra.Command, formats ...string) *format {
	f := &format{value: formats[0], allowed: formats}
	command.Flags().VarP(f, "output", "o", "one of "+strings.Join(formats, ", "))
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *format) String() string { return f.value }

func (*format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if f.value = strings.ToLower(value); !slices.Contains(f.allowed, f.value) {
		return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
	}
	return nil
}

func (f *format) isData() bool { return f.value == "json" || f.value == "yaml" }

// write prints a value as JSON or YAML.
func (f *format) write(out io.Writer, value any) error {
	if f.value == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "    ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// writeCells writes one line of a table. A cell may hold a tenant's text.
func writeCells(table io.Writer, cells []string) {
	for i := range cells {
		cells[i] = cmp.Or(printers.EscapeTerminal(strings.Join(strings.Fields(cells[i]), " ")), "-")
	}
	_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
}
