//go:build linux

package presets

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// cryostat stands in for Cryostat 4.2 behind the sample's gateway: it registers an agent and calls it back.
type cryostat struct {
	t testing.TB
	// gateway matches the paths that the sample lets through.
	gateway *regexp.Regexp
	client  *http.Client
	// refuses fails each publication, as a server does that may not read the agent's pod. With silent, no request gets an answer.
	refuses, silent atomic.Bool

	mu             sync.Mutex
	user, password string
	callback       *url.URL
	published      string
}

func newCryostat(p *pod, config *tls.Config) *cryostat {
	location := regexp.MustCompile(`location ~ (\S+) \{`).FindStringSubmatch(p.text["gateway.conf"])
	require.NotNil(p.t, location)
	c := &cryostat{t: p.t, gateway: regexp.MustCompile(location[1]), client: &http.Client{Transport: &http.Transport{TLSClientConfig: config}}}
	if config != nil {
		config = config.Clone()
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	serve(p.t, 8282, config, c)
	return c
}

func (c *cryostat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c.silent.Load() {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch request := r.Method + " " + r.URL.Path; {
	case !c.gateway.MatchString(r.URL.Path), request == "POST /api/beta/discovery/credential_exists", request == "GET /api/v4/credentials/7":
		http.NotFound(w, r)
	case request == "POST /api/v4/credentials":
		file, _, err := r.FormFile("password")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		password, _ := io.ReadAll(file)
		c.user, c.password = r.FormValue("username"), string(password)
		w.Header().Set("Location", "/api/v4/credentials/7")
		w.WriteHeader(http.StatusCreated)
	case request == "GET /health":
		_, _ = io.WriteString(w, `{"cryostatVersion": "4.2.0", "build": {"git": {"hash": "0"}}}`)
	case request == "POST /api/v4/discovery":
		if err := c.register(r.Body); err != nil {
			c.t.Log("The server refuses a registration:", err)
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, `{"id": "plugin", "token": "secret", "env": []}`)
	case request == "POST /api/v4.2/discovery/plugin":
		if c.refuses.Load() || r.Header.Get("Cryostat-Discovery-Authentication") != "secret" {
			http.Error(w, "pods is forbidden", http.StatusInternalServerError)
			return
		}
		body, _ := io.ReadAll(r.Body)
		c.published = string(body)
		fallthrough
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

// register pings the agent with the credentials that it has stored.
func (c *cryostat) register(body io.Reader) (err error) {
	var registration struct{ Callback string }
	if err := json.NewDecoder(body).Decode(&registration); err != nil {
		return err
	}
	if c.callback, err = url.Parse(registration.Callback); err != nil || c.callback.User.String() != "storedcredentials:7" {
		return fmt.Errorf("the callback %s names no stored credentials", registration.Callback)
	}
	c.callback.User = url.UserPassword(c.user, c.password)
	_, err = c.call(http.MethodGet, "/", "")
	return err
}

func (c *cryostat) call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, c.callback.String()+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return io.ReadAll(response.Body)
}

// record starts a recording in the agent's JVM and downloads it. It also returns the agent's host and its publication.
func (c *cryostat) record(t require.TestingT) (recording []byte, host, published string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, err := c.call(http.MethodPost, "/recordings/", `{"name": "test", "localTemplateName": "Continuous", "duration": 0, "maxSize": 0, "maxAge": 0}`)
	require.NoError(t, err)
	var started struct{ ID int }
	require.NoError(t, json.Unmarshal(answer, &started))
	recording, err = c.call(http.MethodGet, fmt.Sprint("/recordings/", started.ID), "")
	require.NoError(t, err)
	return recording, c.callback.Hostname(), c.published
}
