package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TLS configures the certificates for two-way TLS.
//
// +kubebuilder:validation:XValidation:rule="!has(self.renewBefore) || duration(self.renewBefore) < duration(has(self.duration) ? self.duration : '8760h')",message="renewBefore must be shorter than duration, whose default is 8760h"
// +kubebuilder:validation:XValidation:rule="duration(has(self.caDuration) ? self.caDuration : '43800h') >= duration(has(self.duration) ? self.duration : '8760h')",message="caDuration (default 43800h) must not be shorter than duration (default 8760h)"
type TLS struct {
	// IssuerRef names the cert-manager issuer of the agents' certificates. The default is a CA that Remora creates.
	IssuerRef *IssuerRef `json:"issuerRef,omitempty"`
	// Duration is the lifetime of a leaf certificate. The default is 8760h, a year.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1h')",message="must be at least 1h"
	Duration *metav1.Duration `json:"duration,omitempty"`
	// RenewBefore is how long before its end a leaf is renewed. The default is half of Duration.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('5m')",message="must be at least 5m"
	RenewBefore *metav1.Duration `json:"renewBefore,omitempty"`
	// CADuration is the lifetime of Remora's next CA, which is rotated after two thirds of it. The default is 43800h.
	CADuration *metav1.Duration `json:"caDuration,omitempty"`
	// Rotate starts a rotation of Remora's CA whenever it is set to a new value.
	// +kubebuilder:validation:MaxLength=253
	Rotate string `json:"rotate,omitempty"`
	// SettleTime is the longest that a changed Secret takes to be mounted and read again.
	// Each step of a rotation waits this long. The default is 5m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	SettleTime *metav1.Duration `json:"settleTime,omitempty"`
	// ServerReloadsCertificates says that the server reads changed files, so a rotation needs no restart of it.
	ServerReloadsCertificates bool `json:"serverReloadsCertificates,omitempty"`
}

// IssuerRef names a cert-manager issuer. An empty name means none.
type IssuerRef struct {
	// Name is the issuer's name.
	Name string `json:"name,omitempty"`
	// Kind is Issuer (the default), ClusterIssuer or an external issuer's kind.
	Kind string `json:"kind,omitempty"`
	// Group is the issuer's API group. The default is cert-manager.io.
	Group string `json:"group,omitempty"`
}

// RotationPhase is where a CA rotation stands.
type RotationPhase string

// The phases of a CA rotation, in order.
const (
	// RotationStable means that no rotation is under way.
	RotationStable RotationPhase = "Stable"
	// RotationTrusting means that a new CA is being handed out, and signs nothing that is in use.
	RotationTrusting RotationPhase = "Trusting"
	// RotationSwitching means that the new CA signs, and the old one is trusted until its leaves are gone.
	RotationSwitching RotationPhase = "Switching"
)

// TLSStatus describes a JavaAgent's certificates.
type TLSStatus struct {
	// Phase is Stable, Trusting or Switching.
	Phase RotationPhase `json:"phase,omitempty"`
	// Message says what a rotation waits for.
	Message string `json:"message,omitempty"`
	// Rotate is the value of spec.tls.rotate that was last acted on.
	Rotate string `json:"rotate,omitempty"`
	// CAs lists the agents' CAs, oldest first.
	CAs []CAStatus `json:"cas,omitempty"`
	// NotAfter is when the first certificate that a running JVM has loaded expires.
	NotAfter *metav1.Time `json:"notAfter,omitempty"`
	// RestartCount counts the pods that get the current certificates only by a restart.
	RestartCount int32 `json:"restartCount,omitempty"`
	// Restart lists the 50 most urgent of those pods.
	Restart []PodRestart `json:"restart,omitempty"`
}

// CAStatus describes one CA that the server is told to trust.
type CAStatus struct {
	// Fingerprint is the first 16 hex digits of the certificate's SHA-256.
	Fingerprint string `json:"fingerprint"`
	// Generation numbers Remora's own CAs, from a start that differs for each JavaAgent. It is absent for a user's issuer.
	Generation int32 `json:"generation,omitempty"`
	// NotAfter is when the CA expires.
	NotAfter metav1.Time `json:"notAfter"`
}

// PodRestart names a pod that has to restart.
type PodRestart struct {
	// Pod is the pod, as NAMESPACE/NAME.
	Pod string `json:"pod"`
	// Why says what the pod lacks.
	Why string `json:"why"`
	// By is when its connections begin to fail. It is absent if they may fail already.
	By *metav1.Time `json:"by,omitempty"`
}
