package attach

import (
	"strconv"
	"strings"

	"remora.dev/remora/internal/reason"
)

const (
	// maxOptionBytes is HotSpot's limit. Past it, the JVM hangs up without a word.
	maxOptionBytes = 1024
	maxReplyBytes  = 64 << 10
)

// instrumentCodes are the return codes of the JVM's instrument library.
var instrumentCodes = map[int]string{
	-4:  "it is out of memory",
	100: "it cannot open the JAR, or finds no Agent-Class there",
	101: "its system class loader cannot take another JAR",
	102: "the agent's class did not load, or threw",
}

func hotSpotRequest(option string) ([]byte, error) {
	if len(option) > maxOptionBytes || strings.Contains(option, "\x00") {
		return nil, reason.AgentSettingsInvalid.With("a JVM takes %d bytes of JAR and arguments with no NUL, not these %d", maxOptionBytes, len(option))
	}
	return []byte("1\x00load\x00instrument\x00false\x00" + option + "\x00"), nil
}

// parseHotSpotReply reads a status line and then the agent's return code. From JDK 21 the status is 0 even if
// the rest is an error's text.
func parseHotSpotReply(reply string) error {
	status, rest, _ := strings.Cut(reply, "\n")
	rest = strings.TrimSpace(rest)
	code, err := strconv.Atoi(strings.TrimPrefix(rest, "return code: "))
	switch {
	case reply == "":
		return reason.AttachRejected.With("the JVM closed the connection without an answer")
	case status == "0" && err == nil:
		return returnCode(code)
	case strings.Contains(rest, "EnableDynamicAgentLoading"):
		return reason.DynamicLoadingDisabled.With("the JVM answered %.200q", rest)
	case strings.Contains(rest, "java.instrument"), strings.Contains(rest, "libinstrument"):
		return reason.NoInstrumentModule.With("the JVM answered %.200q", rest)
	default:
		return reason.AttachRejected.With("the JVM answered %.200q", strings.TrimSpace(reply))
	}
}

func parseOpenJ9Reply(reply string) error {
	if reply == "ATTACH_ACK" {
		return nil
	}
	_, number, _ := strings.Cut(reply, "AgentInitializationException")
	if code, err := strconv.Atoi(strings.TrimSpace(number)); err == nil && code != 0 {
		return returnCode(code)
	}
	return reason.AttachRejected.With("the JVM answered %.200q", reply)
}

func returnCode(code int) error {
	if code == 0 {
		return nil
	}
	if meaning, known := instrumentCodes[code]; known {
		return reason.AttachRejected.With("the JVM did not load Remora's launcher: %s (code %d)", meaning, code)
	}
	return reason.AttachRejected.With("the JVM did not load Remora's launcher (code %d)", code)
}
