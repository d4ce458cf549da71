package agentjar

import (
	"archive/zip"
	"errors"
	"io"
	"strings"
)

// maxManifestBytes bounds the read. Only the main section counts, and it comes first.
const maxManifestBytes = 1 << 20

// ReadManifest returns the main attributes of a JAR's manifest, by name in lower case.
func ReadManifest(file io.ReaderAt, size int64) (map[string]string, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	for _, entry := range archive.File {
		if !strings.EqualFold(entry.Name, "META-INF/MANIFEST.MF") {
			continue
		}
		content, err := entry.Open()
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(io.LimitReader(content, maxManifestBytes))
		return parseManifest(string(text)), errors.Join(err, content.Close())
	}
	return nil, errors.New("it has no META-INF/MANIFEST.MF")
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
