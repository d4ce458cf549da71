// Package jvmopts knows which variables and options of a JVM matter to an agent. Admission reads a pod's spec by it, and the
// helper an image or a process.
package jvmopts

import (
	"slices"
	"strings"

	"remora.dev/remora/internal/reason"
)

// Every JVM reads both variables, in this order.
const (
	ToolOptions = "JAVA_TOOL_OPTIONS"
	JavaOptions = "_JAVA_OPTIONS"
)

// JDK 8 drops the whole of either variable at this many bytes, and ignores options past this many.
const (
	JDK8Bytes   = 1024
	JDK8Options = 64
)

// FitsJDK8 counts a quoted option with spaces as several, which errs on the safe side.
func FitsJDK8(value string) bool {
	return len(value) < JDK8Bytes && len(strings.Fields(value)) <= JDK8Options
}

// HoldsOptions reports whether a variable is named like those that JVMs and start scripts take options from.
func HoldsOptions(variable string) bool {
	return slices.ContainsFunc([]string{"_OPTS", "_OPTIONS", "_ARGS", "_FLAGS"}, func(suffix string) bool { return strings.HasSuffix(variable, suffix) })
}

// IsForJava reports whether a variable's name, or its value, shows that it is meant for a JVM.
func IsForJava(name, value string) bool {
	if name == "JAVA_HOME" {
		return true
	}
	inName := func(part string) bool { return strings.Contains(name, part) }
	inValue := func(part string) bool { return strings.Contains(value, part) }
	return HoldsOptions(name) &&
		(slices.ContainsFunc([]string{"JAVA_", "JVM_", "CATALINA_"}, inName) || slices.ContainsFunc([]string{"-Xm", "-XX:", "-javaagent:"}, inValue))
}

// incompatible lists the options that do not go with -javaagent. Off is a later option that takes one back.
var incompatible = []struct{ prefix, off, effect string }{
	{"-XX:ArchiveClassesAtExit=", "-Xshare:off", writesArchive},
	{"-XX:+AutoCreateSharedArchive", "-XX:-AutoCreateSharedArchive", writesArchive},
	{"-XX:+RecordDynamicDumpInfo", "-XX:-RecordDynamicDumpInfo", writesArchive},
	{"-Xshare:dump", "-Xshare:off", writesArchive},
	{"-XX:AOTCacheOutput=", "-XX:AOTMode=off", writesArchive},
	{"-XX:AOTMode=record", "-XX:AOTMode=off", writesArchive},
	{"-XX:AOTMode=create", "-XX:AOTMode=off", writesArchive},
	{"-XX:AOTMode=on", "-XX:AOTMode=off", usesCache},
	{"-XX:AOTCache=", "-XX:AOTMode=off", usesCache},
	{"-Djava.system.class.loader=", "", "names a class loader that may take no agent"},
}

const (
	writesArchive = "writes a class archive, which no JVM with -javaagent may"
	usesCache     = "uses an AOT cache, which a JVM with -javaagent may not"
)

// NotAtStart says which of a JVM's options stands against -javaagent, or returns nil. It does not quote the option's value.
func NotAtStart(options []string) *reason.Problem {
	for _, option := range incompatible {
		if i := slices.IndexFunc(options, func(word string) bool { return strings.HasPrefix(word, option.prefix) }); i >= 0 && !slices.Contains(options[i:], option.off) {
			return reason.StartIncompatible.With("the JVM's option %s %s", strings.TrimSuffix(option.prefix, "="), option.effect)
		}
	}
	return nil
}

// Words finds what may be options in text that a shell has yet to read.
func Words(texts ...string) []string {
	return strings.FieldsFunc(strings.Join(texts, " "), func(r rune) bool { return strings.ContainsRune(" \t\r\n\"';", r) })
}
