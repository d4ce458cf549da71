package helmctl

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func secretOf(t *testing.T, fields string) *corev1.Secret {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(`{"name": "ours", "namespace": "shop", "version": 3, "info": {"status": "deployed"}` + fields + `}`))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "sh.helm.release.v1.ours.v3"},
		Data:       map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed.Bytes())},
	}
}

func TestDecodeRelease(t *testing.T) {
	stored, err := decodeRelease(secretOf(t, `, "hooks": [{"name": "theirs"}], "info": {"status": "pending-upgrade"}`), "ours")
	require.NoError(t, err)
	assert.Empty(t, stored.Hooks)
	assert.Equal(t, release.StatusFailed, stored.Info.Status)

	for fields, damage := range map[string]string{
		`, "info": null`:        "no status",
		`, "namespace": "bank"`: "another release or namespace",
		`, "name": "theirs"`:    "another release or namespace",
		`, "version": 4`:        "revision",
		`, "version": "3"`:      "no release",
		`, "manifest": "` + strings.Repeat(" ", maxReleaseBytes) + `"`: "at most 2 MiB",
	} {
		_, err := decodeRelease(secretOf(t, fields), "ours")
		assert.ErrorContains(t, err, damage)
	}
}
