package install

import (
	"os"
	"path/filepath"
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
