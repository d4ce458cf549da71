package request

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

func annotations() []string {
	known := []string{trustReader.annotation, crashReader.annotation}
	for _, reader := range readers {
		known = append(known, reader.annotation)
	}
	return known
}

// Misspelt returns one problem for all the annotations of source that look like Remora's and are not, or nil.
func Misspelt(source Source) *reason.Problem {
	const maxNamed = 3
	known := annotations()
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(Own(source.Annotations))), func(key string) bool { return slices.Contains(known, key) })
	if len(unknown) == 0 {
		return nil
	}
	named := strings.Join(unknown[:min(len(unknown), maxNamed)], ", ")
	if more := len(unknown) - maxNamed; more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	return reason.UnknownAnnotation.With("%s on %s is none of %s", named, source, strings.Join(known, ", "))
}

// Misplaced finds a label in place of an annotation, and annotations that just miss the prefix. A cache has dropped those, so the
// source must be whole.
func Misplaced(source Source) (problems []*reason.Problem) {
	for _, key := range slices.Sorted(maps.Keys(source.Labels)) {
		if annotation := meant(key); annotation != "" {
			problems = append(problems, reason.MisplacedAnnotation.With("%s is a label on %s, and only the annotation %s counts", key, source, annotation))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(source.Annotations)) {
		if annotation := meant(key); annotation != "" && !strings.HasPrefix(key, v1alpha1.AnnotationPrefix) {
			problems = append(problems, reason.MisplacedAnnotation.With("%s on %s is not %s", key, source, annotation))
		}
	}
	return problems
}

// meant returns the annotation that a key seems to stand for. Its prefix has Remora's name, or that name with one slip.
func meant(key string) string {
	key = strings.ToLower(strings.ReplaceAll(key, "_", "-"))
	for _, annotation := range annotations() {
		prefix, found := strings.CutSuffix(key, strings.TrimPrefix(annotation, v1alpha1.AnnotationPrefix))
		// Remora's own annotations end in an agent's name, which may be anything.
		own := strings.HasSuffix(prefix, ".remora.dev/") && annotation != v1alpha1.AnnotationInjectAgent
		word, _, _ := strings.Cut(strings.Trim(prefix, "/-"), ".")
		if found && !own && (strings.Contains(prefix, "remora") || OneSlip(word, "remora") || (prefix == "" && annotation == v1alpha1.AnnotationInjectAgent)) {
			return annotation
		}
	}
	return ""
}

// OneSlip reports whether a text is a name, but for at most one byte that is wrong, missing, extra or out of place.
func OneSlip(text, name string) bool {
	return len(text) <= len(name)+1 && slices.ContainsFunc(shortened(text), func(part string) bool { return slices.Contains(shortened(name), part) })
}

// shortened lists a name, and what is left of it without each one of its bytes.
func shortened(name string) []string {
	all := []string{name}
	for i := range len(name) {
		all = append(all, name[:i]+name[i+1:])
	}
	return all
}
