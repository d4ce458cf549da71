package install

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/operator"
	"remora.dev/remora/test/tools"
)

func TestManualListsEveryFlag(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(tools.Root(), "docs", "install.md"))
	require.NoError(t, err)
	new(operator.Options).Flags().VisitAll(func(flag *pflag.Flag) {
		row := "| `--" + flag.Name + "` | `" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")) + "` |"
		assert.True(t, strings.Contains(string(manual), row), "docs/install.md needs a row that starts %s", row)
	})
}

func TestEveryCannotNamesATest(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(tools.Root(), "docs", "security.md"))
	require.NoError(t, err)
	var source []byte
	for _, pattern := range []string{"*/*/*_test.go", "*/*/*/*_test.go"} {
		files, err := filepath.Glob(filepath.Join(tools.Root(), pattern))
		require.NoError(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			source = append(source, text...)
		}
	}
	_, table, found := strings.Cut(string(manual), "| A tenant cannot | Test |\n|---|---|\n")
	require.True(t, found)
	table, _, _ = strings.Cut(table, "\n\n")
	for row := range strings.Lines(table) {
		tests := regexp.MustCompile(`\bTest\w+`).FindAllString(row, -1)
		assert.NotEmpty(t, tests, row)
		for _, test := range tests {
			assert.True(t, bytes.Contains(source, []byte("func "+test+"(")), "there is no %s", test)
		}
	}
}
