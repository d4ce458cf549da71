package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
)

func TestDecodingKeepsAllThatFits(t *testing.T) {
	var list AgentCarrierList
	require.NoError(t, json.Unmarshal([]byte(`{"items": [
		{"metadata": {"name": "damaged"},
		 "spec": {"paused": true, "agent": {"image": "a", "memory": "1e1.5"}},
		 "status": {"revision": 4294967296, "release": "r", "halts": [{"workload": "Job/a", "time": "2026-01-01t00:00:00z"}, 7, {"workload": "Job/b"}]}},
		{"metadata": {"name": "whole"}, "spec": {"agent": {"image": "b"}}}
	]}`), &list))
	require.Len(t, list.Items, 2)

	damaged := list.Items[0]
	assert.Equal(t, AgentCarrierSpec{Paused: true, Agent: Agent{Image: "a"}}, damaged.Spec)
	assert.Equal(t, AgentCarrierStatus{ReleaseStatus: ReleaseStatus{Release: "r"}, Halts: []Halt{{Workload: "Job/a"}, {Workload: "Job/b"}}}, damaged.Status)
	assert.Contains(t, damaged.Damage.Spec, "quantit")
	assert.NotEmpty(t, damaged.Damage.Status)
	assert.Zero(t, list.Items[1].Damage)
	assert.Equal(t, "b", list.Items[1].Spec.Agent.Image)

	assert.Error(t, json.Unmarshal([]byte(`{"metadata": {"name": 7}}`), &JavaAgent{}))
}

func TestAStoredResourceOpensWithFieldsThatWereRemoved(t *testing.T) {
	const options = `"networkPolicy": true, "attacher": {"linger": "5m", "concurrency": 2}`
	var agent JavaAgent
	require.NoError(t, DecodeStrict([]byte(`{"spec": {"carrier": {`+options+`}}}`), &agent))
	assert.EqualValues(t, 2, agent.Spec.Carrier.Attacher.Concurrency)
	require.NoError(t, DecodeStrict([]byte(`{"spec": {`+options+`}}`), &AgentCarrier{}))
	assert.ErrorContains(t, DecodeStrict([]byte(`{"spec": {"attacher": {"lingering": "5m"}}}`), &AgentCarrier{}), "lingering")
}
