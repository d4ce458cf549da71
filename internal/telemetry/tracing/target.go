package tracing

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Target is a collector that takes OTLP over gRPC. The zero Target is none.
type Target struct {
	// Address is HOST:PORT.
	Address string
	TLS     bool
	// CA, Cert and Key are PEM. With no CA the system's roots count.
	CA, Cert, Key []byte
	// ServerName replaces the host as the name that the collector's certificate must have.
	ServerName string
	Headers    map[string]string
	// Managed marks the operator's own Jaeger, to which a sidecar forwards by default.
	Managed bool

	// fromEnv leaves headers and certificates to the OTEL_EXPORTER_OTLP_* variables.
	fromEnv bool
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_.-]{0,252})$`)

// thriftPort matches the ports of the Jaeger agent and of the collector's old protocols.
var thriftPort = regexp.MustCompile(`^(?:\w+://)?(.*):(5775|6831|6832|14250|14268)(/.*)?$`)

var defaultPorts = map[string]string{"": "", "http": ":80", "https": ":443"}

// ParseEndpoint reads HOST:PORT, http://HOST[:PORT] or https://HOST[:PORT]. Only the last uses TLS.
// The caller adds the name of the flag or field to an error.
func ParseEndpoint(endpoint string) (Target, error) {
	if endpoint = strings.TrimSpace(endpoint); strings.ContainsAny(endpoint, "@?") {
		// The value stays out of the message, since it may hold a credential.
		return Target{}, errors.New("an endpoint cannot hold a user, a password or a query; pass credentials as headers")
	}
	if m := thriftPort.FindStringSubmatch(endpoint); m != nil {
		return Target{}, fmt.Errorf("%q has port %s, which belongs to Jaeger's old Thrift and agent protocols; use OTLP over gRPC, usually %s:4317",
			endpoint, m[2], cmp.Or(m[1], "localhost"))
	}
	scheme, address, hasScheme := strings.Cut(endpoint, "://")
	if !hasScheme {
		scheme, address = "", scheme
	}
	defaultPort, known := defaultPorts[scheme]
	if !known {
		return Target{}, fmt.Errorf("%q has the scheme %s; use HOST:PORT, http:// or https://", endpoint, scheme)
	}
	address, path, _ := strings.Cut(address, "/")
	host, portText, ok := splitAddress(address, defaultPort)
	if !ok {
		return Target{}, fmt.Errorf("%q is not HOST:PORT, such as jaeger.monitoring.svc:4317", endpoint)
	}
	switch port, err := strconv.ParseUint(portText, 10, 16); {
	case err != nil || port == 0:
		return Target{}, fmt.Errorf("%q has no port from 1 to 65535", endpoint)
	case path != "" || port == 4318:
		return Target{}, fmt.Errorf("%q is an endpoint for OTLP over HTTP; use OTLP over gRPC, usually %s",
			endpoint, net.JoinHostPort(host, "4317"))
	}
	return Target{Address: net.JoinHostPort(host, portText), TLS: scheme == "https"}, nil
}

// splitAddress also takes an IPv6 address without brackets, which is what $(HOST_IP):4317 expands to.
func splitAddress(address, defaultPort string) (host, port string, ok bool) {
	if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
		address += defaultPort
	}
	i := strings.LastIndex(address, ":")
	if i < 0 {
		return "", "", false
	}
	host = strings.Trim(address[:i], "[]")
	_, err := netip.ParseAddr(host)
	return host, address[i+1:], err == nil || hostName.MatchString(host)
}

var (
	headerName  = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	headerValue = regexp.MustCompile(`^[ -~]*$`)
)

// Validate reports what would make every export to the target fail. Errors hold no secret.
func (t Target) Validate() error {
	for name, value := range t.Headers {
		if !headerName.MatchString(name) || !headerValue.MatchString(value) {
			return fmt.Errorf("header %q has a character that gRPC does not allow", name)
		}
	}
	_, err := t.credentials()
	return err
}

func (t Target) credentials() (credentials.TransportCredentials, error) {
	if !t.TLS {
		return insecure.NewCredentials(), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CA != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(t.CA) {
			return nil, errors.New("the CA holds no PEM certificate")
		}
	}
	if t.Cert != nil || t.Key != nil {
		pair, err := tls.X509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return credentials.NewTLS(config), nil
}

func (t Target) clientOptions() ([]otlptracegrpc.Option, error) {
	if t.fromEnv {
		scheme := map[bool]string{false: "http://", true: "https://"}[t.TLS]
		return []otlptracegrpc.Option{otlptracegrpc.WithEndpointURL(scheme + t.Address)}, nil
	}
	creds, err := t.credentials()
	return []otlptracegrpc.Option{
		otlptracegrpc.WithEndpoint(t.Address), otlptracegrpc.WithTLSCredentials(creds), otlptracegrpc.WithHeaders(t.Headers),
	}, err
}

// hasCredentials reports whether reaching the target takes more than its address.
func (t Target) hasCredentials() bool {
	if t.fromEnv {
		return t.hasHeaders() || otlpEnv("CERTIFICATE").value != "" || otlpEnv("CLIENT_KEY").value != ""
	}
	return t.TLS || t.hasHeaders()
}

func (t Target) hasHeaders() bool {
	return len(t.Headers) > 0 || (t.fromEnv && otlpEnv("HEADERS").value != "")
}
