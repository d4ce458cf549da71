package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"remora.dev/remora/internal/cli/oci"
)

// Java is the path of the java command in JRELayer.
const Java = "/opt/java/bin/java"

const jreModules = "java.base,java.instrument,java.logging,java.management,java.net.http,jdk.crypto.ec,jdk.httpserver,jdk.unsupported"

// agentModules are those that real agents need as well. They double the runtime's size.
const agentModules = ",java.desktop,java.naming,java.rmi,java.sql,jdk.jfr,jdk.management,jdk.zipfs"

// QuickStart holds JVM options that spare an emulated CPU.
var QuickStart = []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx96m", "-XX:PerfDataSamplingInterval=10000"}

// JRELayer holds a Java 17 runtime made by jlink, the C library that it needs, and /tmp.
func (r *Rig) JRELayer() v1.Layer {
	r.t.Helper()
	return r.jreLayer(jreModules)
}

// RealJRELayer is JRELayer with the modules that real agents need.
func (r *Rig) RealJRELayer() v1.Layer {
	r.t.Helper()
	return r.jreLayer(jreModules + agentModules)
}

func (r *Rig) jreLayer(modules string) v1.Layer {
	r.t.Helper()
	jdk := r.Tool("jdk", "17")
	jre := filepath.Join(r.cached("jre-"+hash(jdk, modules), func(dir string) {
		jre := filepath.Join(dir, "jre")
		r.Run(filepath.Join(jdk, "bin", "jlink"), "--add-modules", modules,
			"--strip-java-debug-attributes", "--no-header-files", "--no-man-pages", "--output", jre)
		r.must(os.RemoveAll(filepath.Join(jre, "legal")))
		r.Run(filepath.Join(jre, "bin", "java"), "-XX:+UseSerialGC", "-Xshare:dump")
	}), "jre")
	// No test draws or plays anything, and those libraries would bring in X11.
	files := slices.DeleteFunc(r.Tree(jre, "/opt/java"), func(f oci.File) bool { return desktopLibrary.MatchString(f.Path) })
	return r.Layer(slices.Concat(files, r.libraries(files), []oci.File{tmp})...)
}

var (
	lddPath        = regexp.MustCompile(`(?m)(/\S+) \(0x`)
	desktopLibrary = regexp.MustCompile(`/lib(j?awt|splashscreen|fontmanager|freetype|jsound|lcms|javajpeg|mlib_image)\w*\.so$`)
)

// libraries lists the system's libraries that these files link to.
func (r *Rig) libraries(files []oci.File) []oci.File {
	r.t.Helper()
	var binaries []string
	own := map[string]bool{}
	for _, f := range files {
		if strings.HasSuffix(f.Path, ".so") || f.Path == Java {
			binaries = append(binaries, f.Source)
			own[filepath.Base(f.Path)] = true
		}
	}
	var libraries []oci.File
	for _, match := range lddPath.FindAllStringSubmatch(r.Run("ldd", binaries...), -1) {
		if path := filepath.Clean(match[1]); !own[filepath.Base(path)] {
			own[filepath.Base(path)] = true
			libraries = append(libraries, oci.File{Path: path, Source: path, Mode: 0o755})
		}
	}
	return libraries
}
