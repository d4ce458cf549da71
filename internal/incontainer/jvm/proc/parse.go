package proc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// parseStat reads /proc/PID/stat, whose second field is a name in brackets that may hold anything.
func (p *Process) parseStat(stat string) error {
	const state, parent, user, system, start = 0, 1, 11, 12, 19
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if open < 0 || end < open || len(fields) <= start {
		return fmt.Errorf("%s has too few fields", p.Path("stat"))
	}
	p.Name, p.State = stat[open+1:end], fields[state][0]
	var parentErr, startErr error
	p.Parent, parentErr = strconv.Atoi(fields[parent])
	p.Start, startErr = strconv.ParseUint(fields[start], 10, 64)
	p.UserTime, p.SystemTime = duration(fields[user]), duration(fields[system])
	return errors.Join(parentErr, startErr)
}

func duration(ticks string) time.Duration {
	count, _ := strconv.ParseInt(ticks, 10, 64) // A kernel that does not count gives no time.
	return time.Duration(count) * time.Second / ticksPerSecond
}

// parseStatus reads /proc/PID/status. Only the user and group are required: other kernels than Linux omit lines.
func (p *Process) parseStatus(status string) error {
	const effective = 1
	var uids, gids []int
	for line := range strings.Lines(status) {
		name, value, _ := strings.Cut(line, ":")
		switch name {
		case "Uid":
			uids = integers(value)
		case "Gid":
			gids = integers(value)
		case "Groups":
			p.Groups = integers(value)
		case "Tgid":
			p.Leader = last(integers(value), p.Leader)
		case "NSpid":
			p.InnerPID = last(integers(value), p.InnerPID)
		case "SigCgt":
			p.caught = mask(value, 0)
		case "SigIgn":
			p.ignored = mask(value, ^uint64(0))
		}
	}
	if len(uids) <= effective || len(gids) <= effective {
		return fmt.Errorf("%s names no user or group", p.Path("status"))
	}
	p.UID, p.GID = uids[effective], gids[effective]
	return nil
}

// mask reads a set of signals. If it cannot, it returns the set under which no signal would be sent.
func mask(text string, safe uint64) uint64 {
	set, err := strconv.ParseUint(strings.TrimSpace(text), 16, 64)
	if err != nil {
		return safe
	}
	return set
}

func integers(text string) []int {
	var numbers []int
	for field := range strings.FieldsSeq(text) {
		n, err := strconv.Atoi(field)
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

func last(numbers []int, otherwise int) int {
	if len(numbers) == 0 {
		return otherwise
	}
	return numbers[len(numbers)-1]
}

// MappedFile returns the path of the first file in /proc/PID/maps whose base name begins with prefix.
func MappedFile(maps, prefix string) string {
	for line := range strings.Lines(maps) {
		first, base := strings.IndexByte(line, '/'), strings.LastIndexByte(line, '/')+1
		if first >= 0 && strings.HasPrefix(line[base:], prefix) {
			return strings.TrimSuffix(strings.TrimSuffix(line[first:], "\n"), " (deleted)")
		}
	}
	return ""
}
