package pki

import (
	"cmp"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
)

// layout names the objects beside one JavaAgent. It joins with dots, which names.Carrier never holds,
// so no two agents or namespaces can arrive at one name.
type layout string

func layoutOf(agent string) layout { return layout(names.Carrier(agent)) }

func (l layout) root() string                 { return string(l) + ".root" }
func (l layout) ca(generation int) string     { return string(l) + ".ca-" + strconv.Itoa(generation) }
func (l layout) leaf(namespace string) string { return string(l) + ".ns." + namespace }
func (l layout) server() string               { return string(l) + ".server" }
func (l layout) trust() string                { return string(l) + names.TrustSuffix }
func (l layout) credentials() string          { return string(l) + ".credentials" }

// firstGeneration numbers a JavaAgent's first CA. It derives from the UID, so that a later JavaAgent of the same name asks for
// other Secrets: cert-manager takes over any key that it finds under the name.
func firstGeneration(agent *v1alpha1.JavaAgent) int {
	return int(crc32.ChecksumIEEE([]byte(agent.UID))%2_000_000)*1000 + 1
}

// generation is the inverse of ca. It is 0 for any other name.
func (l layout) generation(name string) int {
	number, isCA := strings.CutPrefix(name, string(l)+".ca-")
	generation, err := strconv.Atoi(number)
	if !isCA || err != nil {
		return 0
	}
	return generation
}

func (l layout) isLeaf(name string) bool {
	return name == l.server() || strings.HasPrefix(name, l.leaf(""))
}

// has reports whether a Secret beside the JavaAgent has one of these names.
func (l layout) has(name string) bool {
	return l.isLeaf(name) || l.generation(name) != 0 || name == l.trust() || name == l.credentials()
}

// options is spec.tls with its defaults. The CRD's rules repeat the default durations.
type options struct {
	// issuer is nil when Remora's own CA signs.
	issuer                                    *v1alpha1.IssuerRef
	duration, renewBefore, caDuration, settle time.Duration
	rotate                                    string
	serverReloads                             bool
}

func optionsOf(agent *v1alpha1.JavaAgent) options {
	const year = 365 * 24 * time.Hour
	spec := ptr.Deref(agent.Spec.TLS, v1alpha1.TLS{})
	or := func(d *metav1.Duration, fallback time.Duration) time.Duration {
		return cmp.Or(ptr.Deref(d, metav1.Duration{}).Duration, fallback)
	}
	o := options{
		duration:      or(spec.Duration, year),
		caDuration:    or(spec.CADuration, 5*year),
		settle:        or(spec.SettleTime, 5*time.Minute),
		rotate:        spec.Rotate,
		serverReloads: spec.ServerReloadsCertificates,
	}
	o.renewBefore = or(spec.RenewBefore, o.duration/2)
	if spec.IssuerRef != nil && spec.IssuerRef.Name != "" {
		o.issuer = spec.IssuerRef
	}
	return o
}
