package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"remora.dev/remora/internal/reason"
)

// talk connects Call to Serve through pipes with no buffer, where a side that speaks out of turn blocks.
func talk(req Request, caller Caller, handle func(Request, Caller) Result) (Result, error) {
	requests, toHelper := io.Pipe()
	answers, toCaller := io.Pipe()
	go func() { toCaller.CloseWithError(Serve(requests, toCaller, handle)) }()
	defer requests.CloseWithError(io.EOF)
	return Call(answers, toHelper, req, caller)
}

func TestASession(t *testing.T) {
	jar := bytes.Repeat([]byte("PK\n"), 300_000)
	for name, read := range map[string]int{"the JAR is not needed": 0, "the disk fills": 10, "the JAR is taken": len(jar)} {
		t.Run(name, func(t *testing.T) {
			sent := Request{Mode: Attach, JAR: JAR{Size: int64(len(jar))}, Secrets: map[string][]byte{"key": {0, '\n', 255}}}
			want := Result{Outcome: Retry, Problem: reason.DiskFull.With("full"), JVM: &JVM{PID: 1}}
			source := bytes.NewReader(jar)
			var phases []Phase
			got, err := talk(sent, Caller{JAR: source, OnPhase: func(p Phase) { phases = append(phases, p) }}, func(req Request, c Caller) Result {
				assert.Equal(t, sent, req)
				c.OnPhase(PhaseFind)
				content, err := io.ReadAll(io.LimitReader(c.JAR, int64(read)))
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(jar[:read], content))
				return want
			})
			require.NoError(t, err)
			assert.Equal(t, want, got)
			assert.Equal(t, []Phase{PhaseFind}, phases)
			assert.Equal(t, read == 0, source.Len() == len(jar))
		})
	}
}

func TestCallNamesWhatBroke(t *testing.T) {
	const ready = `{"remoraHelper":1}` + "\n"
	for _, test := range []struct {
		output, want string
		notStarted   bool
	}{
		{"", "did not start", true},
		{"sh: /tmp/helper: Permission denied\n", "Permission denied", true},
		{strings.Repeat("noise\n", 1000), "its output begins", true},
		{`{"remoraHelper":9}` + "\n", "protocol 9", false},
		{"a banner\n" + ready + `{"phase":"load"}` + "\n", "unexpected EOF", false},
		{ready + `{"sendJAR":true}` + "\n", "after 3 of 10 bytes", false},
		{ready + strings.Repeat("x", MaxMessageBytes+1), "limit of 8 MiB", false},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := Call(strings.NewReader(test.output), io.Discard, Request{JAR: JAR{Size: 10}}, Caller{JAR: strings.NewReader("abc")})
			require.ErrorContains(t, err, test.want)
			assert.Equal(t, test.notStarted, errors.Is(err, ErrNotStarted))
		})
	}
}

func TestARequestOverTheLimitIsNotSent(t *testing.T) {
	var sent bytes.Buffer
	req := Request{Secrets: map[string][]byte{"big": make([]byte, MaxMessageBytes)}}
	_, err := Call(strings.NewReader(`{"remoraHelper":1}`+"\n"), &sent, req, Caller{})
	require.ErrorContains(t, err, "limit of 8 MiB")
	assert.Zero(t, sent.Len())
}

func FuzzCall(f *testing.F) {
	f.Add(`{"remoraHelper":1}` + "\n" + `{"sendJAR":true}` + "\n" + `{"result":{"outcome":"Loaded"}}` + "\n")
	f.Fuzz(func(t *testing.T, output string) {
		result, err := Call(strings.NewReader(output), io.Discard, Request{JAR: JAR{Size: 3}}, Caller{JAR: strings.NewReader("abc")})
		if err != nil {
			assert.Zero(t, result)
		}
	})
}

func FuzzServe(f *testing.F) {
	f.Add(`{"mode":"attach","jar":{"size":3}}` + "\nabcdef")
	f.Fuzz(func(t *testing.T, input string) {
		var output bytes.Buffer
		err := Serve(strings.NewReader(input), &output, func(req Request, c Caller) Result {
			if req.JAR.Offer != nil {
				// Reading would connect to whatever address the fuzzer made up.
				return Result{Outcome: Loaded}
			}
			n, _ := io.Copy(io.Discard, c.JAR)
			assert.LessOrEqual(t, n, max(req.JAR.Size, 0))
			return Result{Outcome: Loaded}
		})
		assert.Equal(t, err == nil, strings.Contains(output.String(), "Loaded"))
	})
}

func FuzzSkipHeader(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc")
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 30\r\n\r\n")
	f.Add("HTTP/1.1 503 No\r\ncontent-length: 3\r\n\r\nabc")
	f.Fuzz(func(t *testing.T, answer string) {
		from := bufio.NewReader(strings.NewReader(answer))
		if skipHeader(from, 3) != nil {
			return
		}
		body, err := io.ReadAll(from)
		require.NoError(t, err)
		var header []string
		for line := range strings.Lines(strings.TrimSuffix(answer, string(body))) {
			header = append(header, strings.ToLower(strings.TrimSpace(line)))
		}
		assert.True(t, strings.HasPrefix(header[0], "http/1.1 200"))
		assert.Contains(t, header, "content-length: 3")
		assert.Equal(t, len(header)-1, slices.Index(header, ""), "the body begins after the first empty line")
	})
}
