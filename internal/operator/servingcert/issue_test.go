package servingcert

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenewalHasNoGap(t *testing.T) {
	const host = "remora-webhook.default.svc"
	now := time.Now()
	old, err := issue(nil, host, now)
	require.NoError(t, err)
	renewed, err := issue(old, host, now)
	require.NoError(t, err)
	require.NotEqual(t, old["tls.crt"], renewed["tls.crt"])
	for _, leaf := range []map[string][]byte{old, renewed} {
		for _, ca := range []map[string][]byte{old, renewed} {
			mixed := maps.Clone(leaf)
			mixed[caCert] = ca[caCert]
			_, ok := usable(mixed, host, now)
			assert.True(t, ok)
		}
	}

	_, ok := usable(old, host, now.Add(leafLifetime*7/10))
	assert.False(t, ok, "it is due in the last third of its life")
	_, ok = usable(old, "other.default.svc", now)
	assert.False(t, ok, "the Service was renamed")
}
