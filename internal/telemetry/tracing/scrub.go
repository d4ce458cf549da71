package tracing

import (
	"regexp"
	"strings"
)

// maxText bounds every string on a span, and so the memory of a full queue.
const maxText = 2048

// Remora puts no secret into an error itself, but it quotes servers and agents, which may.
var secrets = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*-----|$)`), "[redacted]"},
	{regexp.MustCompile(`(://)[^/@\s]+@`), "${1}[redacted]@"},
	{regexp.MustCompile(`\b(Bearer|Basic) [\w.~+/=-]{8,}`), "$1 [redacted]"},
	{regexp.MustCompile(`(?i)((?:password|passwd|secret|token|api[-_.]?key)(?:=|":\s*"))[^\s,&"]+`), "${1}[redacted]"},
}

// scrub makes an error's text fit for export. OTLP rejects a whole batch for one byte of bad UTF-8.
func scrub(text string) string {
	for _, s := range secrets {
		text = s.pattern.ReplaceAllString(text, s.replacement)
	}
	if len(text) > maxText {
		text = text[:maxText-len("...")] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
