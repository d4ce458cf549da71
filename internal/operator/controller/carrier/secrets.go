package carrier

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/helmctl"
	"remora.dev/remora/internal/operator/pki"
	"remora.dev/remora/internal/reason"
)

// usersSecretsPeriod is how often the Secrets of a carrier with no JavaAgent are read. They are its user's, so no cache holds them.
const usersSecretsPeriod = 15 * time.Second

// certificates is the hook of the SecretsCopied condition.
func (h *hooks) certificates(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	if carrier.Spec.SourceOnly {
		// This removes the copies of a home that was a target.
		carrier.Status.Secrets, carrier.Status.Credentials = "", ""
		return cmp.Or(pki.Distribute(ctx, h.client, h.live, carrier), v1alpha1.ErrNotApplicable)
	}
	if !h.isTarget(carrier) {
		return v1alpha1.ErrNotApplicable
	}
	if key, _ := carrier.JavaAgent(); h.stateOf(ctx, carrier) == v1alpha1.AgentGone {
		return reason.NotChecked.With("JavaAgent %s cannot be read", key)
	}
	err := pki.Distribute(ctx, h.client, h.live, carrier)
	return cmp.Or(err, h.noteSecrets(ctx, carrier))
}

// noteSecrets puts the version of the carrier's Secrets into its status, for the attacher, which watches none.
func (h *hooks) noteSecrets(ctx context.Context, carrier *v1alpha1.AgentCarrier) error {
	var reader client.Reader = h.client
	if _, owned := carrier.JavaAgent(); !owned {
		reader = h.live
		helmctl.RequeueAfter(ctx, usersSecretsPeriod)
	}
	version := ""
	for _, name := range []string{names.TLSSecret(carrier.Name), names.CredentialsSecret(carrier.Name)} {
		var secret corev1.Secret
		err := reader.Get(ctx, client.ObjectKey{Namespace: carrier.Namespace, Name: name}, &secret)
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("read Secret %s: %w", name, err)
		}
		if err == nil {
			version = names.Hash(version, string(secret.UID), secret.ResourceVersion)
		}
	}
	carrier.Status.Secrets = version
	return nil
}
