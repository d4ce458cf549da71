// Package names derives the names of the objects that Remora makes.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	// maxLabel is the length of a DNS label.
	maxLabel = 63
	// maxRelease leaves a release's objects room for a suffix, and is below Helm's 53.
	maxRelease = 48
	hashLength = 8
)

// Label makes a DNS label of name. A name that has to change ends in a hash, so names stay distinct.
func Label(name string) string { return fit(name, maxLabel) }

func fit(name string, limit int) string {
	if len(name) <= limit && !strings.Contains(name, ".") {
		return name
	}
	head := strings.ReplaceAll(name, ".", "-")
	head = head[:min(len(head), limit-hashLength-1)]
	return strings.TrimRight(head, "-") + "-" + Hash(name)
}

// Hash is a short digest of its parts, fit for a name.
func Hash(parts ...string) string { return LongHash(parts...)[:hashLength] }

// LongHash is a digest of its parts that fits a label's value.
func LongHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// The Leases, in the operator's namespace, that the leading operator and the attacher hold.
const (
	OperatorLease = "remora"
	AttacherLease = "remora-attacher"
)

// CarrierPrefix starts every name that Carrier gives.
const CarrierPrefix = "remora-agent-"

// Carrier names an AgentCarrier's Helm release, and each object in it.
func Carrier(agent string) string { return fit(CarrierPrefix+agent, maxRelease) }

// Tracing names a TracingInstance's Helm release.
func Tracing(instance string) string { return fit("remora-tracing-"+instance, maxRelease) }

// TracingHost is the DNS name of a TracingInstance's Service. It leaves out the cluster's domain, which differs between clusters.
func TracingHost(namespace, instance string) string {
	return Tracing(instance) + "." + namespace + ".svc"
}

// Release names the Helm release of a resource of any other kind in watches.yaml.
func Release(kind, resource string) string { return fit("remora-"+kind+"-"+resource, maxRelease) }

// TLSSecret names the Secret in a target namespace that holds an agent's leaf and trust files.
func TLSSecret(agent string) string { return Carrier(agent) + "-tls" }

// CredentialsSecret names the Secret in a target namespace that holds an agent's credentials.
func CredentialsSecret(agent string) string { return Carrier(agent) + "-credentials" }

// Revision names the ConfigMap beside a JavaAgent that holds a revision.
func Revision(agent, revision string) string { return Carrier(agent) + ".revision-" + revision }

// Files names the ConfigMap in a target namespace that holds the text with this digest.
func Files(agent, digest string) string { return Carrier(agent) + ".files-" + Hash(digest) }

// Report names a workload's JVMReport.
func Report(kind, workload string) string { return Label(strings.ToLower(kind) + "-" + workload) }

// PodDomain is the DNS domain in which a cluster may name any pod of a namespace by its dashed IP. kube-dns has no other.
func PodDomain(namespace string) string { return namespace + ".pod" }

// TrustSecret names the Secret beside a JavaAgent that holds the agents' CAs and the server's key pair.
func TrustSecret(agent string) string { return Carrier(agent) + TrustSuffix }

// TrustSuffix ends every name that TrustSecret gives.
const TrustSuffix = ".trust"

// DefaultRecord names the ConfigMap, in the operator's namespace, that records a target namespace's default agent.
func DefaultRecord(namespace string) string { return "remora-default-agent." + namespace }

// AgentDomain is the DNS domain in which an agent's pods are named by their dashed IP.
func AgentDomain(agent, namespace string) string { return Carrier(agent) + "." + namespace + ".svc" }
