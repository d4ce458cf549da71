package agentjar

import (
	"errors"
	"io"
	"strings"
)

// maxManifestBytes bounds the read. Only the main section counts, and it comes first.
const maxManifestBytes = 1 << 20

// ReadManifest returns the main attributes of a JAR's manifest, by name in lower case.
func ReadManifest(file io.ReaderAt, size int64) (map[string]string, error) {
	content, err := openEntry(file, size, "META-INF/MANIFEST.MF")
	if errors.Is(err, errNoEntry) {
		return nil, errors.New("it has no META-INF/MANIFEST.MF")
	}
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(content, maxManifestBytes))
	return parseManifest(string(text)), err
}

func parseManifest(text string) map[string]string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	main, _, _ := strings.Cut(text, "\n\n")
	attributes := map[string]string{}
	for line := range strings.SplitSeq(strings.ReplaceAll(main, "\n ", ""), "\n") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			attributes[strings.ToLower(name)] = strings.TrimSpace(value)
		}
	}
	return attributes
}
