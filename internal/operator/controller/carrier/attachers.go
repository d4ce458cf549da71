package carrier

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
	"remora.dev/remora/internal/telemetry/tracing"
)

const (
	// reviewAge is how long a token goes on working after its pod has gone.
	reviewAge  = time.Minute
	maxReviews = 4096
)

// attachers tells an attacher from any other caller of the span relay.
type attachers struct {
	client client.Client
	// known holds the digests of the tokens that passed.
	known *cache.LRUExpireCache
}

func newAttachers(c client.Client) attachers {
	return attachers{client: c, known: cache.NewLRUExpireCache(maxReviews)}
}

// authenticate reports whether a token was made for the relay, and for the ServiceAccount of one of the operator's carriers.
func (a attachers) authenticate(ctx context.Context, token string) (bool, error) {
	digest := sha256.Sum256([]byte(token))
	if _, known := a.known.Get(digest); known {
		return true, nil
	}
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{tracing.RelayAudience}}}
	if err := a.client.Create(ctx, review); err != nil {
		return false, fmt.Errorf("review a token: %w", err)
	}
	qualified, isAccount := strings.CutPrefix(review.Status.User.Username, "system:serviceaccount:")
	namespace, account, _ := strings.Cut(qualified, ":")
	if !review.Status.Authenticated || !slices.Contains(review.Status.Audiences, tracing.RelayAudience) || !isAccount || namespace == "" {
		return false, nil
	}
	// The cache fails for a namespace that is not watched, which has no attacher of ours.
	carriers, _ := kube.Carriers(ctx, a.client, namespace)
	if !slices.ContainsFunc(carriers, func(carrier v1alpha1.AgentCarrier) bool { return names.Carrier(carrier.Name) == account }) {
		return false, nil
	}
	a.known.Add(digest, struct{}{}, reviewAge)
	return true, nil
}
