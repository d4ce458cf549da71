package images

import "strings"

// Reference is REPOSITORY[:TAG][@DIGEST]. A registry library would rewrite short names and weigh
// on the attacher, and the kubelet is the judge of validity anyway.
type Reference struct{ Repository, Tag, Digest string }

// Split takes an image's name apart. A part that it lacks is empty.
func Split(image string) Reference {
	var r Reference
	r.Repository, r.Digest, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(r.Repository, ":"); colon > strings.LastIndex(r.Repository, "/") {
		r.Repository, r.Tag = r.Repository[:colon], r.Repository[colon+1:]
	}
	return r
}

// HasDigest reports whether an image's name vouches for its content.
func HasDigest(image string) bool { return Split(image).Digest != "" }

func (r Reference) bare() bool { return r.Tag == "" && r.Digest == "" }

// in names the same version in another repository.
func (r Reference) in(repository string) string {
	if r.Tag != "" {
		repository += ":" + r.Tag
	}
	if r.Digest != "" {
		repository += "@" + r.Digest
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
