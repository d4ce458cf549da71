package pki

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	cmv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/names"
)

// The organisations in a leaf's subject, by which a peer tells the server from an agent.
const (
	AgentOrganization  = "remora-agent"
	ServerOrganization = "remora-server"
)

// wanted is what should exist in cert-manager's API.
type wanted struct {
	Issuers      []cmv1.Issuer
	Certificates []cmv1.Certificate
	// Keep names every Certificate, Issuer and issued Secret that stays, whether or not it is described above.
	Keep map[string]bool
}

// want describes the CAs of a rotation state, and leaves for the server and some namespaces. signer is a generation, or 0 for none.
// A change of stamp makes cert-manager issue the leaves again.
func want(agent *v1alpha1.JavaAgent, l rotationState, signer int, namespaces []string, stamp string) wanted {
	o, name := optionsOf(agent), layoutOf(agent.Name)
	w := wanted{Keep: map[string]bool{}}
	for _, a := range l.Anchors {
		if a.Generation != 0 {
			w.Keep[name.root()], w.Keep[name.ca(a.Generation)] = true, true
		}
	}
	var issuer cmmeta.IssuerReference
	if o.issuer != nil {
		issuer = reference(*o.issuer)
	} else {
		w.addCA(agent, l.Generation, o)
		if signer != 0 {
			issuer = reference(v1alpha1.IssuerRef{Name: name.ca(signer)})
		}
	}

	leaves := make([]cmv1.Certificate, 0, len(namespaces)+1)
	// An issuer's policy may refuse names that it does not know, so only an agent that uses them gets more.
	podNames := preset.UsesPodHost(agent.Spec.Preset, &agent.Spec.Agent)
	for _, namespace := range namespaces {
		c := leaf(agent, name.leaf(namespace), AgentOrganization, namespace, "*."+names.AgentDomain(agent.Name, namespace))
		if podNames {
			c.Spec.DNSNames = append(c.Spec.DNSNames, "*."+names.PodDomain(namespace))
		}
		leaves = append(leaves, c)
	}
	if agent.Spec.Server.CASecretRef.Name == "" {
		leaves = append(leaves, leaf(agent, name.server(), ServerOrganization, agent.Name, serverHost(agent)))
	}
	for _, c := range leaves {
		w.Keep[c.Name] = true
		if issuer.Name != "" {
			c.Spec.IssuerRef, c.Spec.Subject.SerialNumber = issuer, stamp
			c.Spec.Duration, c.Spec.RenewBefore = &metav1.Duration{Duration: o.duration}, &metav1.Duration{Duration: o.renewBefore}
			w.Certificates = append(w.Certificates, c)
		}
	}
	return w
}

func (w *wanted) addCA(agent *v1alpha1.JavaAgent, generation int, o options) {
	name := layoutOf(agent.Name)
	ca := certificate(agent, name.ca(generation))
	ca.Spec.IsCA = true
	ca.Spec.CommonName = "remora-ca-" + strconv.Itoa(generation)
	ca.Spec.Subject = &cmv1.X509Subject{Organizations: []string{"remora"}, OrganizationalUnits: []string{agent.Namespace, agent.Name}}
	ca.Spec.IssuerRef = reference(v1alpha1.IssuerRef{Name: name.root()})
	// A CA is replaced by the next generation, so cert-manager is to renew it as late as it allows.
	ca.Spec.Duration, ca.Spec.RenewBefore = &metav1.Duration{Duration: o.caDuration}, &metav1.Duration{Duration: 5 * time.Minute}
	ca.Spec.PrivateKey.RotationPolicy = cmv1.RotationPolicyNever
	w.Certificates = append(w.Certificates, ca)
	w.Issuers = append(w.Issuers,
		cmv1.Issuer{ObjectMeta: agentMeta(name.root(), agent), Spec: cmv1.IssuerSpec{IssuerConfig: cmv1.IssuerConfig{SelfSigned: &cmv1.SelfSignedIssuer{}}}},
		cmv1.Issuer{ObjectMeta: agentMeta(ca.Name, agent), Spec: cmv1.IssuerSpec{IssuerConfig: cmv1.IssuerConfig{CA: &cmv1.CAIssuer{SecretName: ca.Name}}}})
	w.Keep[name.root()], w.Keep[ca.Name] = true, true
}

// reference spells the defaults out, so that a Certificate reads back as it was written.
func reference(ref v1alpha1.IssuerRef) cmmeta.IssuerReference {
	return cmmeta.IssuerReference{Name: ref.Name, Kind: cmp.Or(ref.Kind, cmv1.IssuerKind), Group: cmp.Or(ref.Group, cmv1.SchemeGroupVersion.Group)}
}

func certificate(agent *v1alpha1.JavaAgent, name string) cmv1.Certificate {
	return cmv1.Certificate{ObjectMeta: agentMeta(name, agent), Spec: cmv1.CertificateSpec{
		SecretName:           name,
		SecretTemplate:       &cmv1.CertificateSecretTemplate{Labels: labelsOf(agent)},
		RevisionHistoryLimit: ptr.To[int32](1),
		// RSA in PKCS #8 is the one form that Java reads unaided, and so every agent does.
		PrivateKey: &cmv1.CertificatePrivateKey{
			Algorithm: cmv1.RSAKeyAlgorithm, Size: 2048, Encoding: cmv1.PKCS8, RotationPolicy: cmv1.RotationPolicyAlways,
		},
	}}
}

func leaf(agent *v1alpha1.JavaAgent, name, organization, commonName, host string) cmv1.Certificate {
	c := certificate(agent, name)
	c.Spec.CommonName = commonName
	c.Spec.Subject = &cmv1.X509Subject{Organizations: []string{organization}}
	c.Spec.Usages = []cmv1.KeyUsage{cmv1.UsageDigitalSignature, cmv1.UsageKeyEncipherment, cmv1.UsageServerAuth, cmv1.UsageClientAuth}
	switch {
	case host == "":
		// With no name in it, a client would match the common name as a host's.
		c.Spec.Usages = slices.DeleteFunc(c.Spec.Usages, func(u cmv1.KeyUsage) bool { return u == cmv1.UsageServerAuth })
	case net.ParseIP(host) != nil:
		c.Spec.IPAddresses = []string{host}
	case strings.HasSuffix(host, ".svc"):
		c.Spec.DNSNames = []string{host, host + ".cluster.local"}
	default:
		c.Spec.DNSNames = []string{host}
	}
	return c
}

func serverHost(agent *v1alpha1.JavaAgent) string {
	server, err := url.Parse(agent.Spec.Server.URL)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(server.Hostname(), ".")
}
