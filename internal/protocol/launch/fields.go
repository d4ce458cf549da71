// Package launch holds the formats that the launcher reads and writes.
package launch

import "strings"

// SettingsName is the file that the launcher reads in the directory that its argument names.
const SettingsName = "settings"

// fields builds the format that the launcher reads and writes: names and values, each ended by a NUL.
// It needs no escaping, and no parser that would slow a JVM's start.
type fields []byte

func (f *fields) add(name, value string) { *f = append(*f, name+"\x00"+value+"\x00"...) }

func (f *fields) addIfSet(name, value string) {
	if value != "" {
		f.add(name, value)
	}
}

func (f *fields) addIf(name string, set bool) {
	if set {
		f.add(name, "true")
	}
}

func (f *fields) addAll(prefix string, values []string) {
	for _, value := range values {
		f.add(prefix+value, value)
	}
}

// parseFields keeps the last value of each name, and drops a field that is still being written.
func parseFields(data []byte) map[string]string {
	parts := strings.Split(string(data), "\x00")
	values := map[string]string{}
	for i := 0; i+2 < len(parts); i += 2 {
		values[parts[i]] = parts[i+1]
	}
	return values
}
