package launch

import (
	"strconv"
	"strings"
	"time"

	"remora.dev/remora/internal/reason"
)

// State is how far the launcher got with an agent.
type State string

// The states. Only after Refused may a JVM be asked again.
const (
	Loading State = "loading"
	Loaded  State = "loaded"
	// Failed means that the agent's code ran, and threw, asked to exit or logged its failure.
	Failed State = "failed"
	// Refused means that none of the agent's code ran.
	Refused State = "refused"
)

// Contact is what an agent has told of its server.
type Contact string

// The states of a Contact.
const (
	Reached   Contact = "reached"
	Unreached Contact = "unreached"
)

// Record is what the launcher wrote about one agent in one JVM.
type Record struct {
	// Name is the agent's, and MemoryBytes what was allowed for it outside the heap.
	Name        string
	MemoryBytes int64
	State       State
	// Problem is set for Failed and Refused.
	Problem *reason.Problem
	Live    bool
	Session string
	// Deadline is when Loading turns into a hang.
	Deadline   time.Time
	Java       string
	SHA256     string
	SecretsDir string
	// Certs holds the *.crt files of SecretsDir from just before the agent started.
	Certs         map[string]string
	CheckPort     int
	CheckProperty string
	CheckThread   string
	// Alive says that the property and the thread were seen.
	Alive bool
	// Contact is empty for an agent that does not tell whether it has reached its server.
	Contact Contact
	// Server is the URL that the property URLProperty gave the agent, less all but its scheme, host and port.
	Server, URLProperty string
	// Said is what the agent printed of its trouble.
	Said string
	// Ticks is when the agent's first thread started, by the clock of /proc. It is 0 if that is unknown.
	Ticks uint64
	// Holders names the agent's threads, once only they keep the JVM alive and the launcher cannot end it.
	Holders string
	// Fingerprints are those of what the agent was given.
	Fingerprints []string
}

// ParseRecord decodes a record. It reports false for one that has no state yet.
func ParseRecord(data []byte) (Record, bool) {
	values := parseFields(data)
	// A number that does not parse is 0: no port, and a deadline long past.
	deadline, _ := strconv.ParseInt(values["deadline"], 10, 64)
	port, _ := strconv.Atoi(values["checkPort"])
	ticks, _ := strconv.ParseUint(values["ticks"], 10, 64)
	memory, _ := strconv.ParseInt(values["memory"], 10, 64)
	record := Record{
		Name:          values["name"],
		MemoryBytes:   memory,
		Ticks:         ticks,
		Holders:       values["holders"],
		State:         State(values["state"]),
		Live:          values["way"] == "live",
		Session:       values["session"],
		Deadline:      time.UnixMilli(deadline),
		Java:          values["java"],
		SHA256:        values["sha256"],
		SecretsDir:    values["secretsDir"],
		CheckPort:     port,
		CheckProperty: values["checkProperty"],
		CheckThread:   values["checkThread"],
		Alive:         values["check"] == "passed",
		Contact:       Contact(values["contact"]),
		Server:        values["server"],
		URLProperty:   values["urlProperty"],
		Said:          values["said"],
		Fingerprints:  strings.Fields(values["fingerprint"]),
	}
	for name, value := range values {
		if file, ok := strings.CutPrefix(name, "cert:"); ok {
			if record.Certs == nil {
				record.Certs = map[string]string{}
			}
			record.Certs[file] = value
		}
	}
	switch record.State {
	case Failed, Refused:
		record.Problem = &reason.Problem{Code: values["code"], Detail: values["detail"]}
		return record, true
	case Loading, Loaded:
		return record, true
	default:
		return Record{}, false
	}
}
