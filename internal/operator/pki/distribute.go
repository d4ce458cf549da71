package pki

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/podstatus"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/internal/operator/kube"
)

// Distribute gives a carrier's namespace its leaf, the server's CAs and the credentials, whose version it notes in the status.
// A certificate that is not issued yet is no error: the JavaAgent reports that. A carrier with no JavaAgent keeps its user's Secrets.
func Distribute(ctx context.Context, c client.Client, reader client.Reader, carrier *v1alpha1.AgentCarrier) error {
	agent, included, err := kube.AgentOf(ctx, c, reader, carrier)
	if agent == nil || err != nil {
		return err
	}
	d := delivery{client: c, reader: reader, agent: agent, carrier: carrier, layout: layoutOf(agent.Name)}
	if !included || carrier.Spec.SourceOnly {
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
	if err := d.publish(ctx, names.CredentialsSecret(d.agent.Name), func(files) files { return credentials }); err != nil {
		return err
	}
	// Only those who may read the Secret know its UID, so no one else can test guesses against this.
	staged, err := read(ctx, d.client, client.ObjectKey{Namespace: d.agent.Namespace, Name: d.layout.credentials()})
	if staged != nil && credentials != nil {
		d.carrier.Status.Credentials = names.Hash(string(staged.UID), string(credentials[preset.CredentialsFile]))
	} else if credentials == nil {
		d.carrier.Status.Credentials = ""
	}
	return err
}
