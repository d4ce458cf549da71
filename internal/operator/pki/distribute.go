package pki

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/names"
)

// Distribute gives a carrier's namespace its leaf, the server's CAs and the credentials. A certificate that is
// not issued yet is no error: the JavaAgent reports that. A carrier with no JavaAgent keeps its user's Secrets.
func Distribute(ctx context.Context, c client.Client, reader client.Reader, carrier *v1alpha1.AgentCarrier) error {
	key, owned := carrier.JavaAgent()
	if !owned {
		return nil
	}
	agent := &v1alpha1.JavaAgent{}
	if err := c.Get(ctx, key, agent); apierrors.IsNotFound(err) || (err == nil && !carrier.MadeBy(agent)) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read JavaAgent %s: %w", key, err)
	}
	// Anyone who may write a carrier can put those labels on it.
	included, err := isTarget(ctx, reader, agent, carrier.Namespace)
	if err != nil {
		return err
	}
	d := delivery{client: c, reader: reader, agent: agent, carrier: carrier, layout: layoutOf(agent.Name)}
	if !included {
		none := func(files) files { return nil }
		return cmp.Or(d.publish(ctx, names.TLSSecret(agent.Name), none), d.publish(ctx, names.CredentialsSecret(agent.Name), none))
	}
	return cmp.Or(d.certificates(ctx), d.credentials(ctx))
}

type delivery struct {
	client  client.Client
	reader  client.Reader
	agent   *v1alpha1.JavaAgent
	carrier *v1alpha1.AgentCarrier
	layout  layout
}

func (d delivery) publish(ctx context.Context, name string, content func(old files) files) error {
	return publish(ctx, d.client, d.reader, d.agent, ownedMeta(name, d.agent, v1alpha1.KindAgentCarrier, d.carrier), content)
}

// source returns the content of one of Remora's Secrets beside the JavaAgent, or nil.
func (d delivery) source(ctx context.Context, name string) (files, error) {
	secret, err := read(ctx, d.client, client.ObjectKey{Namespace: d.agent.Namespace, Name: name})
	if secret == nil || !ours(secret, d.agent) {
		return nil, err
	}
	return secret.Data, nil
}

func (d delivery) certificates(ctx context.Context) error {
	trust, err := d.source(ctx, d.layout.trust())
	if err != nil {
		return err
	}
	issued, err := d.source(ctx, d.layout.leaf(d.carrier.Namespace))
	if err != nil {
		return err
	}
	l, serverCAs := readRotationState(trust), podstatus.ParseCertificates(trust[serverCAFile])
	return d.publish(ctx, names.TLSSecret(d.agent.Name), func(old files) files {
		if len(serverCAs) == 0 {
			return old
		}
		data := trustFiles(serverCAs)
		if data.copyPair(l.pick(issued, old, time.Now())); data.leaf() == nil {
			return nil
		}
		return data
	})
}

func (d delivery) credentials(ctx context.Context) (err error) {
	var credentials files
	if d.agent.Spec.Server.CredentialsSecretRef.Name != "" {
		if credentials, err = d.source(ctx, d.layout.credentials()); credentials == nil && err == nil {
			credentials, err = readCredentials(ctx, d.reader, d.agent)
		}
		if err != nil {
			return err
		}
	}
	return d.publish(ctx, names.CredentialsSecret(d.agent.Name), func(files) files { return credentials })
}

// isTarget reads a namespace's labels only for an agent that has a selector.
func isTarget(ctx context.Context, reader client.Reader, agent *v1alpha1.JavaAgent, namespace string) (bool, error) {
	object := &metav1.PartialObjectMetadata{}
	if agent.Spec.NamespaceSelector != nil {
		object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
		if err := reader.Get(ctx, client.ObjectKey{Name: namespace}, object); err != nil {
			return false, fmt.Errorf("read namespace %s: %w", namespace, err)
		}
	}
	return plan.TargetsNamespace(agent, namespace, object.Labels)
}
