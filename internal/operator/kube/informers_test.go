package kube

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"remora.dev/remora/internal/agent/request"
)

func TestPodsAreListedInPagesAndOnlyAnnotatedOnesKept(t *testing.T) {
	const pages = 3
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			assert.Empty(t, options.ResourceVersion)
			assert.EqualValues(t, pageSize, options.Limit)
			n, _ := strconv.Atoi(options.Continue)
			page := &metav1.PartialObjectMetadataList{Items: []metav1.PartialObjectMetadata{
				{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("other-", n), Annotations: map[string]string{"theirs": "x"}}},
				{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("asks-", n), Annotations: map[string]string{"remora.dev/inject-agent": "true"}}},
			}}
			if n+1 < pages {
				page.Continue = strconv.Itoa(n + 1)
			}
			return page, nil
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, fmt.Errorf("this server cannot stream a list")
			}
			return watch.NewFake(), nil
		},
	}
	informer := informers{}.new(source, Metadata(request.KindPod), 0, nil)
	go informer.RunWithContext(t.Context())
	require.True(t, toolscache.WaitForCacheSync(t.Context().Done(), informer.HasSynced))
	assert.ElementsMatch(t, []string{"asks-0", "asks-1", "asks-2"}, informer.GetStore().ListKeys())
}
