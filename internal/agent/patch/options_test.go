package patch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"remora.dev/remora/internal/agent/look"
)

func TestEditOptions(t *testing.T) {
	const option = "-javaagent:x"
	literal := func(name, value string) corev1.EnvVar { return corev1.EnvVar{Name: name, Value: value} }
	sourced := func(name string, optional bool) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Optional: &optional}}}
	}
	longest := strings.Repeat("x", 1023-len(" "+option))
	appended := optionsEdit{-1, literal(javaOptions, option)}
	type env = []corev1.EnvVar
	for name, test := range map[string]struct {
		env   env
		named string
		// want is the zero value for a refusal.
		want optionsEdit
	}{
		"nothing set":        {want: appended},
		"literal":            {env: env{literal(toolOptions, "-Xss1m")}, want: optionsEdit{0, literal(toolOptions, "-Xss1m "+option)}},
		"empty literal":      {env: env{literal(toolOptions, "")}, want: optionsEdit{0, literal(toolOptions, option)}},
		"the last counts":    {env: env{literal(toolOptions, "-a"), literal(toolOptions, "-b")}, want: optionsEdit{1, literal(toolOptions, "-b "+option)}},
		"1,023 bytes":        {env: env{literal(toolOptions, longest)}, want: optionsEdit{0, literal(toolOptions, longest+" "+option)}},
		"1,024 bytes":        {env: env{literal(toolOptions, longest+"x")}, want: appended},
		"64 options":         {env: env{literal(toolOptions, strings.Repeat("-a ", 64))}, want: appended},
		"reference":          {env: env{literal(toolOptions, "$(MORE)")}, want: appended},
		"valueFrom":          {env: env{sourced(toolOptions, false)}, want: appended},
		"second is literal":  {env: env{literal(javaOptions, "-a")}, want: optionsEdit{0, literal(javaOptions, "-a "+option)}},
		"second is sourced":  {env: env{sourced(javaOptions, false)}, want: optionsEdit{-1, literal(javaOptions, "$(_JAVA_OPTIONS) "+option)}},
		"second is optional": {env: env{sourced(javaOptions, true)}},
		"both are full":      {env: env{literal(toolOptions, longest+"x"), literal(javaOptions, longest+"x")}},
		"named":              {named: "OPTS", want: optionsEdit{-1, literal("OPTS", option)}},
		"named literal":      {named: "OPTS", env: env{literal("OPTS", "$(A)")}, want: optionsEdit{0, literal("OPTS", "$(A) "+option)}},
		"named sourced":      {named: "OPTS", env: env{sourced("OPTS", false)}, want: optionsEdit{-1, literal("OPTS", "$(OPTS) "+option)}},
		"named optional":     {named: "OPTS", env: env{sourced("OPTS", true)}},
		"named and full":     {named: toolOptions, env: env{literal(toolOptions, longest+"x")}},
	} {
		t.Run(name, func(t *testing.T) {
			got, problem := editOptions(&corev1.Container{Env: test.env}, look.Known{}, test.named, option)
			assert.Equal(t, test.want, got)
			if test.want == (optionsEdit{}) {
				require.NotNil(t, problem)
				assert.Equal(t, "OptionsUnsafe", problem.Code)
			}
		})
	}
}
