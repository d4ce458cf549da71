// Command gen builds launcher.jar. The same sources and JDK give the same bytes.
//
//	gen JAVA_HOME SOURCE_DIR JAR
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	sourcePackage = "dev.remora.launcher"
	// The agents share the launcher's Instrumentation, so it asks for every capability.
	manifest = "Manifest-Version: 1.0\r\n" +
		"Premain-Class: %[1]s.Launcher\r\n" +
		"Agent-Class: %[1]s.Launcher\r\n" +
		"Can-Redefine-Classes: true\r\n" +
		"Can-Retransform-Classes: true\r\n" +
		"Can-Set-Native-Method-Prefix: true\r\n\r\n"
	// firstDOSDate is 1 January 1980.
	firstDOSDate = 1<<5 | 1
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: gen JAVA_HOME SOURCE_DIR JAR")
	}
	classes, err := os.MkdirTemp("", "launcher")
	if err != nil {
		log.Fatal(err)
	}
	name, sources, err := repackage(os.Args[2], classes)
	if err == nil {
		err = compile(os.Args[1], sources, classes)
	}
	if err == nil {
		err = pack(classes, name, os.Args[3])
	}
	if err := errors.Join(err, os.RemoveAll(classes)); err != nil {
		log.Fatal(err)
	}
}

// repackage copies the sources to dir, in a package that is named by their digest. A JVM keeps the first class of each name,
// and so can take the launcher of a later release beside the one that it started with.
func repackage(sourceDir, dir string) (name string, copies []string, err error) {
	sources, err := filepath.Glob(filepath.Join(sourceDir, "*.java"))
	texts := make([][]byte, len(sources))
	for i := 0; i < len(sources) && err == nil; i++ {
		texts[i], err = os.ReadFile(sources[i])
	}
	name = fmt.Sprintf("%s.v%08x", sourcePackage, crc32.ChecksumIEEE(bytes.Join(texts, nil)))
	for i := 0; i < len(sources) && err == nil; i++ {
		copies = append(copies, filepath.Join(dir, filepath.Base(sources[i])))
		err = os.WriteFile(copies[i], bytes.Replace(texts[i], []byte(sourcePackage), []byte(name), 1), 0o644)
	}
	return name, copies, err
}

func compile(javaHome string, sources []string, classes string) error {
	args := []string{"--release", "8", "-encoding", "UTF-8", "-g:source,lines", "-Xlint:all,-options", "-Werror", "-d", classes}
	javac := exec.Command(filepath.Join(javaHome, "bin", "javac"), append(args, sources...)...)
	if output, err := javac.CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w\n%s", err, output)
	}
	return nil
}

func pack(classes, name, path string) error {
	packageDir := strings.ReplaceAll(name, ".", "/")
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	if err := store(archive, "META-INF/MANIFEST.MF", fmt.Appendf(nil, manifest, name)); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(classes, packageDir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(classes, packageDir, entry.Name()))
		if err != nil {
			return err
		}
		if err := store(archive, packageDir+"/"+entry.Name(), content); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, jar.Bytes(), 0o644)
}

// store adds a file uncompressed, which is quicker to load and does not depend on Go's compressor.
func store(archive *zip.Writer, name string, content []byte) error {
	entry, err := archive.CreateRaw(&zip.FileHeader{
		Name:               name,
		ReaderVersion:      10,
		ModifiedDate:       firstDOSDate, //nolint:staticcheck // CreateRaw ignores Modified
		CRC32:              crc32.ChecksumIEEE(content),
		CompressedSize64:   uint64(len(content)),
		UncompressedSize64: uint64(len(content)),
	})
	if err == nil {
		_, err = entry.Write(content)
	}
	return err
}
