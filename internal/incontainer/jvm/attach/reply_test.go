package attach

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/reason"
)

const noDynamic = "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.\n"

// hotSpotReplies maps a reply to a part of its error.
var hotSpotReplies = map[string]string{
	"0\n0\n":                "",
	"0\nreturn code: 0\n":   "",
	"0\n102\n":              "did not load, or threw (code 102)",
	"0\nreturn code: 100\n": "cannot open the JAR",
	"0\nreturn code: 7\n":   "code 7",
	"0\n" + noDynamic:       "Remove that option",
	"-1\n" + noDynamic:      "Remove that option",
	"0\ninstrument was not loaded.\nlibinstrument.so: cannot open shared object file\n": "jlink",
	"101\n": `answered "101"`,
	"0\n":   `answered "0"`,
	"":      "without an answer",
}

func TestReplies(t *testing.T) {
	check := func(reply, want string, err error) {
		if want == "" {
			assert.NoError(t, err, "%q", reply)
		} else {
			assert.ErrorContains(t, err, want, "%q", reply)
		}
	}
	for reply, want := range hotSpotReplies {
		check(reply, want, parseHotSpotReply(reply))
	}
	for reply, want := range map[string]string{
		"ATTACH_ACK": "", "ATTACH_ERR AgentInitializationException102": "code 102", "ATTACH_ERR AgentLoadException instrument:x": "AgentLoadException",
	} {
		check(reply, want, parseOpenJ9Reply(reply))
	}
}

func TestHotSpotsLimit(t *testing.T) {
	_, err := hotSpotRequest(strings.Repeat("x", 1024))
	require.NoError(t, err)
	_, err = hotSpotRequest(strings.Repeat("x", 1025))
	assert.True(t, reason.AgentSettingsInvalid.Is(err))
}

func FuzzReplies(f *testing.F) {
	for reply := range hotSpotReplies {
		f.Add(reply)
	}
	f.Add("ATTACH_ERR AgentInitializationException0")
	f.Fuzz(func(t *testing.T, reply string) {
		if parseHotSpotReply(reply) == nil {
			assert.Regexp(t, `(?s)^0\n.*0`, reply)
		}
		assert.Equal(t, reply == "ATTACH_ACK", parseOpenJ9Reply(reply) == nil)
	})
}
