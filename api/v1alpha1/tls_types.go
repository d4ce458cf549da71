package v1alpha1

// TLS configures the certificates for two-way TLS.
type TLS struct {
	// IssuerRef names the cert-manager issuer of the agents' certificates. The default is a CA that Remora creates.
	IssuerRef *IssuerRef `json:"issuerRef,omitempty"`
}

// IssuerRef names a cert-manager issuer.
type IssuerRef struct {
	// Name is the issuer's name.
	Name string `json:"name,omitempty"`
	// Kind is Issuer (the default), ClusterIssuer or an external issuer's kind.
	Kind string `json:"kind,omitempty"`
	// Group is the issuer's API group. The default is cert-manager.io.
	Group string `json:"group,omitempty"`
}

// TLSStatus describes a JavaAgent's certificates.
type TLSStatus struct{}
