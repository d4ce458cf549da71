package images

import "strings"

// reference is REPOSITORY[:TAG][@DIGEST]. A registry library would rewrite short names and weigh
// on the attacher, and the kubelet is the judge of validity anyway.
type reference struct{ repository, tag, digest string }

func parse(image string) reference {
	var r reference
	r.repository, r.digest, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(r.repository, ":"); colon > strings.LastIndex(r.repository, "/") {
		r.repository, r.tag = r.repository[:colon], r.repository[colon+1:]
	}
	return r
}

func (r reference) bare() bool { return r.tag == "" && r.digest == "" }

// in names the same version in another repository.
func (r reference) in(repository string) string {
	if r.tag != "" {
		repository += ":" + r.tag
	}
	if r.digest != "" {
		repository += "@" + r.digest
	}
	return repository
}

func withoutRegistry(image string) string {
	host, path, found := strings.Cut(image, "/")
	if found && (host == "localhost" || strings.ContainsAny(host, ".:")) {
		return path
	}
	return image
}
