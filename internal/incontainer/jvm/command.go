package jvm

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// Command is how a JVM was started.
type Command struct {
	// Options are the JVM's options from all sources, in the order in which it reads them.
	Options []string
	// Main is the main class, module, source file or JAR.
	Main  string
	IsJAR bool
	// Tool is set for the JDK's own programs, which get no agent unless their PID is named.
	Tool bool
}

// valueOptions take their value from the next argument.
var valueOptions = []string{
	"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
	"--limit-modules", "--add-exports", "--add-opens", "--add-reads", "--patch-module", "--enable-native-access", "--source",
}

var toolNames = []string{
	"jar", "jarsigner", "javac", "javadoc", "javap", "jcmd", "jdb", "jdeps", "jfr", "jhsdb", "jinfo", "jlink", "jmap",
	"jps", "jshell", "jstack", "jstat", "jstatd", "keytool",
}

// parseCommand works out what the java launcher made of its arguments and environment.
// readFile returns the content of an @file or an options file, or "".
func parseCommand(argv, environ []string, readFile func(string) string) Command {
	var c Command
	variable := func(name string) []string {
		for _, pair := range environ {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return splitOptions(value, false)
			}
		}
		return nil
	}
	c.Options = slices.Concat(variable("JAVA_TOOL_OPTIONS"), variable("IBM_JAVA_OPTIONS"), variable("OPENJ9_JAVA_OPTIONS"))
	if len(argv) > 0 {
		c.readArguments(append(variable("JDK_JAVA_OPTIONS"), argv[1:]...), readFile)
		c.Tool = slices.Contains(toolNames, path.Base(argv[0])) || !c.IsJAR && isToolClass(c.Main)
	}
	c.Options = append(c.Options, variable("_JAVA_OPTIONS")...)
	return c
}

func (c *Command) readArguments(args []string, readFile func(string) string) {
	// Arguments that came from a file are not searched for further files.
	for i, fromFile := 0, 0; i < len(args); i++ {
		switch arg := args[i]; {
		case strings.HasPrefix(arg, "@") && i >= fromFile:
			content := splitOptions(readFile(arg[1:]), true)
			args, fromFile = slices.Concat(args[:i+1], content, args[i+1:]), i+1+len(content)
		case strings.HasPrefix(arg, "-XX:VMOptionsFile="):
			c.Options = append(c.Options, splitOptions(readFile(strings.TrimPrefix(arg, "-XX:VMOptionsFile=")), false)...)
		case strings.HasPrefix(arg, "--module="):
			c.Main = strings.TrimPrefix(arg, "--module=")
			return
		case arg == "-jar":
			c.IsJAR = true
		case slices.Contains(valueOptions, arg):
			i++
		case strings.HasPrefix(arg, "-"):
			c.Options = append(c.Options, arg)
		default:
			c.Main = arg
			return
		}
	}
}

// splitOptions splits at spaces outside quotes. In an @file, # starts a comment.
func splitOptions(text string, comments bool) []string {
	var options []string
	var word strings.Builder
	var closer rune
	flush := func() {
		if word.Len() > 0 {
			options = append(options, word.String())
			word.Reset()
		}
	}
	for _, r := range text {
		switch {
		case closer != 0 && r == closer:
			closer = 0
		case closer == '\n':
		case closer != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			closer = r
		case r == '#' && comments:
			flush()
			closer = '\n'
		case unicode.IsSpace(r):
			flush()
		default:
			word.WriteRune(r)
		}
	}
	flush()
	return options
}

// isToolClass agrees with the launcher's Command.isTool.
func isToolClass(main string) bool {
	class := main[strings.IndexByte(main, '/')+1:]
	return !strings.HasPrefix(class, "sun.net.httpserver.") && !strings.HasSuffix(class, ".java") &&
		(strings.HasPrefix(class, "sun.") || strings.HasPrefix(class, "jdk.") || strings.HasPrefix(class, "com.sun.tools."))
}

// Last returns whichever of the options the JVM read last, which is the one in force, or "".
func (c Command) Last(options ...string) string {
	for _, option := range slices.Backward(c.Options) {
		if slices.Contains(options, option) {
			return option
		}
	}
	return ""
}

// Property returns the value that a -D option gives a system property, or "".
func (c Command) Property(name string) string {
	for _, option := range slices.Backward(c.Options) {
		if value, ok := strings.CutPrefix(option, "-D"+name+"="); ok {
			return value
		}
	}
	return ""
}

// JavaAgent is one -javaagent option.
type JavaAgent struct{ JAR, Args string }

// JavaAgents returns the agents that the JVM loaded at start.
func (c Command) JavaAgents() []JavaAgent {
	var agents []JavaAgent
	for _, option := range c.Options {
		if value, ok := strings.CutPrefix(option, "-javaagent:"); ok {
			jar, args, _ := strings.Cut(value, "=")
			agents = append(agents, JavaAgent{jar, args})
		}
	}
	return agents
}

// Runs reports whether wanted names the main class (in full or not), the module or the JAR.
// It agrees with the launcher's Command.matches. manifest is the JAR's, or nil.
func (c Command) Runs(wanted string, manifest map[string]string) bool {
	names := func(main string) bool {
		return main == wanted || strings.HasSuffix(main, "."+wanted) || strings.HasSuffix(main, "/"+wanted)
	}
	if !c.IsJAR {
		return names(c.Main) || strings.HasPrefix(c.Main, wanted+"/")
	}
	return c.Main == wanted || strings.HasSuffix(c.Main, "/"+wanted) || names(manifest["main-class"]) || names(manifest["start-class"])
}
