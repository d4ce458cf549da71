// Package reason declares every cause that a user can see, once, with its fix.
// Events, conditions, metrics, `remora explain` and the troubleshooting page all draw on it.
//
// The in-container helper links this package, so it imports only the standard library.
package reason

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Reason is one kind of cause.
type Reason struct {
	// Code is the stable CamelCase name in Events, conditions and metric labels.
	Code string
	// Meaning describes the cause in general, in one sentence.
	Meaning string
	// Fix tells the user what to do, in whole sentences.
	Fix string
}

var declared = map[string]Reason{}

func declare(code, meaning, fix string) Reason {
	if _, twice := declared[code]; twice {
		panic("reason declared twice: " + code)
	}
	declared[code] = Reason{Code: code, Meaning: meaning, Fix: fix}
	return declared[code]
}

// Unexpected stands for any error that has no reason of its own.
var Unexpected = declare("Unexpected",
	"An operation failed for a cause that has no reason of its own.",
	"Remora retries. If the error stays, read the operator's log.")

// All returns every reason, sorted by code.
func All() []Reason {
	all := make([]Reason, 0, len(declared))
	for _, r := range declared {
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b Reason) int { return strings.Compare(a.Code, b.Code) })
	return all
}

// Find returns the reason with this code.
func Find(code string) (Reason, bool) {
	r, ok := declared[code]
	return r, ok
}

// Problem is one occurrence of a Reason. It survives a trip through JSON.
type Problem struct {
	Code string `json:"code"`
	// Detail names the objects and figures involved. It never holds a secret.
	Detail string `json:"detail"`
}

// With makes a Problem whose detail is a clause with no full stop.
func (r Reason) With(format string, args ...any) *Problem {
	return &Problem{Code: r.Code, Detail: fmt.Sprintf(format, args...)}
}

// Is reports whether err is or wraps a Problem of this reason.
func (r Reason) Is(err error) bool {
	var p *Problem
	return errors.As(err, &p) && p != nil && p.Code == r.Code
}

// Error gives the cause, then the fix.
func (p *Problem) Error() string {
	return strings.TrimSpace(strings.TrimSuffix(p.Detail, ".") + ". " + declared[p.Code].Fix)
}

// Clipped bounds the detail, which may quote a user or an agent, so that an Event can take it with its fix.
func (p *Problem) Clipped() *Problem {
	const limit = 700
	if text := []rune(p.Detail); len(text) > limit {
		return &Problem{Code: p.Code, Detail: string(text[:limit]) + "…"}
	}
	return p
}

// Of returns the Problem in err, or an Unexpected one with err's text. It returns nil for nil.
func Of(err error) *Problem {
	if err == nil {
		return nil
	}
	var p *Problem
	if errors.As(err, &p) {
		return p
	}
	return Unexpected.With("%v", err)
}

// Parse undoes Error, for a message that was stored with its code.
func Parse(code, message string) *Problem {
	return &Problem{Code: code, Detail: strings.TrimSuffix(message, ". "+declared[code].Fix)}
}
