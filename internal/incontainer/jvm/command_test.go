package jvm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseCommand(t *testing.T) {
	files := map[string]string{"args": "# a comment -Dno\n-Da='b c' @nested", "opts": "-Xrs", "main": "-cp x shop.Main"}
	for _, test := range []struct {
		argv    string
		environ []string
		want    Command
	}{
		{"java -Xmx1g -cp a:b shop.Main -XX:+DisableAttachMechanism", nil, Command{Options: []string{"-Xmx1g"}, Main: "shop.Main"}},
		{"java -jar -Da=b sun.app.jar x", nil, Command{Options: []string{"-Da=b"}, Main: "sun.app.jar", IsJAR: true}},
		{"java -p mods -m shop/shop.Main", nil, Command{Options: []string{"-m"}, Main: "shop/shop.Main"}},
		{"java --module=shop x", nil, Command{Main: "shop"}},
		{"java @main", nil, Command{Main: "shop.Main"}},
		{"java @args", nil, Command{Options: []string{"-Da=b c"}, Main: "@nested"}},
		{"java -XX:VMOptionsFile=opts A", nil, Command{Options: []string{"-Xrs"}, Main: "A"}},
		{
			"java -D3 A", []string{"_JAVA_OPTIONS=-D4", "JDK_JAVA_OPTIONS=-D2", `JAVA_TOOL_OPTIONS="-D 1"`},
			Command{Options: []string{"-D 1", "-D2", "-D3", "-D4"}, Main: "A"},
		},
		{"/jdk/bin/jcmd 1 help", nil, Command{Main: "1", Tool: true}},
		{"java sun.security.tools.keytool.Main", nil, Command{Main: "sun.security.tools.keytool.Main", Tool: true}},
		{"", nil, Command{}},
	} {
		got := parseCommand(strings.Fields(test.argv), test.environ, func(name string) string { return files[name] })
		assert.Equal(t, test.want, got, test.argv)
	}
}

func TestRuns(t *testing.T) {
	boot := map[string]string{"main-class": "org.boot.JarLauncher", "start-class": "com.shop.Main"}
	jar, module := Command{Main: "/app/shop.jar", IsJAR: true}, Command{Main: "shop/com.shop.Main"}
	for wanted, want := range map[string][2]bool{
		"com.shop.Main": {true, true}, "Main": {true, true}, "shop.jar": {true, false}, "/app/shop.jar": {true, false},
		"JarLauncher": {true, false}, "shop": {false, true}, "jar": {false, false}, "ain": {false, false},
	} {
		assert.Equal(t, want, [2]bool{jar.Runs(wanted, boot), module.Runs(wanted, nil)}, wanted)
	}
}

func TestObstacle(t *testing.T) {
	with := func(options ...string) Command { return Command{Options: options} }
	for _, test := range []struct {
		jvm  JVM
		want string
	}{
		{JVM{}, ""},
		{JVM{Version: "1.7.0_80"}, "JavaTooOld"},
		{JVM{Version: "26-ea"}, ""},
		{JVM{Command: with("-XX:+DisableAttachMechanism", "-XX:-DisableAttachMechanism")}, ""},
		{JVM{Command: with("-XX:+EnableDynamicAgentLoading", "-XX:-EnableDynamicAgentLoading")}, "DynamicLoadingDisabled"},
		{JVM{Version: "1.8", Command: with("-XX:-EnableDynamicAgentLoading")}, ""},
		{JVM{OpenJ9: true, Command: with("-Dcom.ibm.tools.attach.enable=no")}, "AttachDisabled"},
	} {
		got := ""
		if problem := test.jvm.Obstacle(0); problem != nil {
			got = problem.Code
		}
		assert.Equal(t, test.want, got, "%s %v", test.jvm.Version, test.jvm.Options)
	}
}

func FuzzParseCommand(f *testing.F) {
	f.Add("java\x00@a\x00-cp", "_JAVA_OPTIONS='-Da", "@a # c\n-jar x")
	f.Fuzz(func(t *testing.T, cmdline, environ, file string) {
		c := parseCommand(strings.Split(cmdline, "\x00"), strings.Split(environ, "\x00"), func(string) string { return file })
		assert.NotContains(t, c.Options, "")
		assert.True(t, c.Runs(c.Main, nil))
	})
}
