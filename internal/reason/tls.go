package reason

// Reasons that concern presets.
var (
	UnknownPreset = declare("UnknownPreset",
		"spec.preset names no built-in agent.",
		"Correct spec.preset, or leave it out and set agent.image.")
	NoAgentImage = declare("NoAgentImage",
		"The preset has no default image, because the agent's makers publish none.",
		"Make an image of the agent's JAR with remora carrier build, and set agent.image.")
	ServerVersionUnreadable = declare("ServerVersionUnreadable",
		"The agent's version should follow the server's, which cannot be read from its workload.",
		"Correct server.workloadRef and its container, give the server's image a version tag, or set agent.image.")
	ServerVersionUnknown = declare("ServerVersionUnknown",
		"The preset knows no agent for the server's version.",
		"Set agent.image to the agent that suits this server, or upgrade Remora.")
)

// Reasons that concern certificates and credentials.
var (
	PlainTextServer = declare("PlainTextServer",
		"The pod asks for TLS, but its agent would send its data to an http URL.",
		"Give server.url the https scheme, or remove remora.dev/inject-tls-cert.")
	CertManagerMissing = declare("CertManagerMissing",
		"cert-manager is not installed, so no certificate can be issued. Agents without TLS are not affected.",
		"To use TLS, install cert-manager. Remora notices within a minute.")
	CertificatePending = declare("CertificatePending",
		"cert-manager has not issued a certificate yet.",
		"If this lasts, run kubectl describe on the Certificate and its issuer, and check that cert-manager runs.")
	CertificateNotInPlace = declare("CertificateNotInPlace",
		"A target's TLS Secret is missing, or its certificate and the server's do not verify each other.",
		"If this lasts, read the SecretsCopied condition of that namespace's AgentCarrier.")
	CertificateExpired = declare("CertificateExpired",
		"A running JVM has loaded a certificate that has expired.",
		"Restart the pods under status.tls.restart. If it lists none, check that cert-manager renews certificates.")
	IssuerUnusable = declare("IssuerUnusable",
		"The issuer does not exist, or gives no CA certificate for the server to trust.",
		"Set tls.issuerRef to an issuer that fills in ca.crt, or remove it to use Remora's CA.")
	SecretUnusable = declare("SecretUnusable",
		"A Secret that the JavaAgent names is missing, or does not hold what it should.",
		"Create the Secret in the JavaAgent's namespace, or correct the name and key of the reference.")
	TooManyCAs = declare("TooManyCAs",
		"There are more CAs than numbered CA files, so a program that reads those misses some.",
		"Keep only the server's own CAs in the Secret of server.caSecretRef, and restart the pods under status.tls.restart.")
)

// Reasons why a preset's agent cannot work with a pod's choice of TLS.
var (
	TLSRequired = declare("TLSRequired",
		"The agent's server is https, and will not take an agent that has no certificate.",
		"Set remora.dev/inject-tls-cert=true, or give the agent TLS settings of your own.")
	TLSUnsupported = declare("TLSUnsupported",
		"The pod asks for a certificate, and the preset's agent cannot use Remora's PEM files.",
		"Set remora.dev/inject-tls-cert=false on the workload, or say how the agent uses them in spec.agent.tlsProperties.")
)
