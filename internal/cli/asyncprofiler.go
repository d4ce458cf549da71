package cli

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxLibraryBytes is several times the size of async-profiler's library. Two of them fit a request.
const maxLibraryBytes = 5 << 19

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// readAsyncProfiler returns async-profiler's library for each GOARCH, from its JAR or from one such library.
func readAsyncProfiler(name string) (map[string][]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("--async-profiler: %w", err)
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("--async-profiler: %w", err)
	}
	libraries := map[string][]byte{}
	add := func(from io.Reader) {
		content, _ := io.ReadAll(io.LimitReader(from, maxLibraryBytes+1)) // What cannot be read is no library.
		library, err := elf.NewFile(bytes.NewReader(content))
		isProfiler := err == nil && len(content) <= maxLibraryBytes && bytes.Contains(content, []byte("asprof_execute"))
		if isProfiler && architectures[library.Machine] != "" {
			libraries[architectures[library.Machine]] = content
		}
	}
	if jar, err := zip.NewReader(file, info.Size()); err != nil {
		add(file)
	} else {
		paths, _ := fs.Glob(jar, "linux-*/libasyncProfiler.so") // The pattern is valid.
		for _, path := range paths {
			if library, err := jar.Open(path); err == nil {
				add(library)
			}
		}
	}
	if len(libraries) == 0 {
		return nil, fmt.Errorf("--async-profiler: %s is neither the JAR of async-profiler 3 or later, nor its libasyncProfiler.so for Linux of up to %d KiB",
			name, maxLibraryBytes>>10)
	}
	return libraries, nil
}
