package flight

import (
	"cmp"
	"regexp"
	"strings"
)

// origin says whose code a frame is.
type origin string

const (
	javaCode   origin = "java"
	nativeCode origin = "native"
	jvmCode    origin = "jvm"
)

type frame struct {
	name   string
	line   int64
	origin origin
}

// stack lists the innermost frame first, and is never empty. Samples with the same stack share one.
type stack struct{ frames []frame }

const (
	// truncated ends a stack that was deeper than the recorder goes.
	truncated = "[truncated]"
	// unknownMethod stands for one that the recording does not describe. JDK 8 leaves out those that were running when Flight Recorder
	// replaced their class, which it does to the streams of files and sockets.
	unknownMethod = "[unknown]"
)

func readStack(trace value, methods map[value]frame) *stack {
	s := &stack{}
	for _, item := range trace.items("frames") {
		method := item.field("method")
		f, known := methods[method]
		if !known {
			f = readMethod(method)
			methods[method] = f
		}
		// A frame with no line has -1.
		f.line = max(int64(int32(item.field("lineNumber").number())), 0)
		s.frames = append(s.frames, f)
	}
	if len(s.frames) == 0 {
		s.frames = append(s.frames, frame{name: "[no stack]", origin: jvmCode})
	} else if trace.field("truncated").number() != 0 {
		s.frames = append(s.frames, frame{name: truncated, origin: jvmCode})
	}
	return s
}

// readMethod also reads async-profiler's frames that are not Java's. Those have a library in place of a class, and a made-up descriptor.
func readMethod(method value) frame {
	const nativeModifier, ofLibrary, ofKernel = 0x100, "()L;", "(Lk;)L;"
	symbol := func(of value, field string) string { return of.field(field).field("string").text() }
	name, class := symbol(method, "name"), method.field("type")
	descriptor := symbol(method, "descriptor")
	switch isJava := descriptor != ofLibrary; {
	case name == "":
		return frame{name: unknownMethod, origin: jvmCode}
	case descriptor == ofKernel:
		return frame{name: name, origin: nativeCode}
	case isJava && method.field("modifiers").number()&nativeModifier != 0:
		return frame{name: className(class) + "." + name, origin: nativeCode}
	case isJava:
		return frame{name: className(class) + "." + name, origin: javaCode}
	}
	// The JVM's own stubs are in no library.
	if library := symbol(class, "name"); library == "" || library == "libjvm.so" {
		return frame{name: name, origin: jvmCode}
	}
	return frame{name: name, origin: nativeCode}
}

var (
	primitives = map[string]string{"B": "byte", "C": "char", "D": "double", "F": "float", "I": "int", "J": "long", "S": "short", "Z": "boolean"}
	// generatedPart differs from one JVM to the next: a lambda's number, and the address or hash of a hidden class.
	generatedPart = regexp.MustCompile(`(\$\$Lambda)[$+./][^;]*|[+./]0x[0-9a-f]+[^;]*|[./][0-9]+$`)
)

// className spells a class as Java's source does.
func className(class value) string {
	name := generatedPart.ReplaceAllString(class.field("name").field("string").text(), "$1")
	name = strings.ReplaceAll(name, "/", ".")
	element := strings.TrimLeft(name, "[")
	if element == name {
		return name
	}
	return cmp.Or(primitives[element], strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";")) + strings.Repeat("[]", len(name)-len(element))
}
