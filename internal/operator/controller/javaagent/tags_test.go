package javaagent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

func TestATagIsPinnedOnceAndItsMovesAreTold(t *testing.T) {
	const image = "example.com/probe:1"
	found := func(digit string) *v1alpha1.CheckedCarrier {
		return &v1alpha1.CheckedCarrier{Image: image, Pinned: image + "@sha256:" + strings.Repeat(digit, 64)}
	}
	for name, test := range map[string]struct {
		inherited bool
		// lookUps has a digit for each digest that was found, and "-" for a failure. target is the digest of the one target.
		lookUps, target string
		pinned          string
		want            reason.Reason
	}{
		"not looked up yet":                  {target: "1", want: reason.NotChecked},
		"a target does not choose":           {lookUps: "1", target: "2", pinned: "1"},
		"moved":                              {lookUps: "12", target: "1", pinned: "1", want: reason.SourceChanged},
		"moved back":                         {lookUps: "121", target: "1", pinned: "1"},
		"a later failure keeps the digest":   {lookUps: "1-", target: "1", pinned: "1", want: reason.TagUnknown},
		"found late, where the target is":    {lookUps: "-1", target: "1", pinned: "1"},
		"found late, and moved meanwhile":    {lookUps: "-2", target: "1", want: reason.SourceChanged},
		"an upgrade moves no target's agent": {inherited: true, lookUps: "2", target: "1", want: reason.SourceChanged},
	} {
		t.Run(name, func(t *testing.T) {
			carriers := map[string]*v1alpha1.AgentCarrier{"shop": {Status: v1alpha1.AgentCarrierStatus{Checked: found(test.target)}}}
			tags := tagsOf(v1alpha1.CheckedCarrier{Image: image}, v1alpha1.Snapshot{}, test.inherited)
			err := judge(&tags[0], "home", carriers)
			for _, outcome := range test.lookUps {
				if outcome == '-' {
					note(tags, nil, reason.ImagePullFailed.With("denied"))
				} else {
					note(tags, found(string(outcome)), nil)
				}
				err = judge(&tags[0], "home", carriers)
			}
			assert.Equal(t, test.want.Code != "", err != nil, "%v", err)
			assert.True(t, err == nil || test.want.Is(err), "%v", err)
			assert.Equal(t, test.pinned != "", tags[0].Pinned != "")
			assert.True(t, test.pinned == "" || tags[0].Pinned == found(test.pinned).Pinned, tags[0].Pinned)
		})
	}
}
