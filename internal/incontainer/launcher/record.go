package launcher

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
	// Failed means that the agent's code ran and threw.
	Failed State = "failed"
	// Refused means that none of the agent's code ran.
	Refused State = "refused"
)

// Record is what the launcher wrote about one agent in one JVM.
type Record struct {
	State State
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
	PropertySeen  bool
}

// ParseRecord decodes a record. It reports false for one that has no state yet.
func ParseRecord(data []byte) (Record, bool) {
	values := parseFields(data)
	// A number that does not parse is 0: no port, and a deadline long past.
	deadline, _ := strconv.ParseInt(values["deadline"], 10, 64)
	port, _ := strconv.Atoi(values["checkPort"])
	record := Record{
		State:         State(values["state"]),
		Live:          values["way"] == "live",
		Session:       values["session"],
		Deadline:      time.UnixMilli(deadline),
		Java:          values["java"],
		SHA256:        values["sha256"],
		SecretsDir:    values["secretsDir"],
		CheckPort:     port,
		CheckProperty: values["checkProperty"],
		PropertySeen:  values["check"] == "passed",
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
