package request

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/reason"
)

// CrashFiles is a pod's request for a volume that keeps them. The zero value asks for none.
type CrashFiles struct {
	// Bytes is the volume's size.
	Bytes int64
	// Containers is empty for the pod's default one.
	Containers []string
	// Blanket says that the request comes from the namespace, and so reaches pods with no JVM.
	Blanket bool
}

var crashReader = reader{v1alpha1.AnnotationCrashFiles, maxValueBytes, readCrashFiles}

// ReadCrashFiles is Read for crash-files. With a problem, the CrashFiles are empty.
func ReadCrashFiles(chain Chain) (CrashFiles, *reason.Problem) {
	var r Request
	problem := crashReader.nearest(chain, &r)
	if problem == nil && r.crashBytes > 0 {
		problem = containersReader.nearest(chain, &r)
	}
	if problem != nil || r.crashBytes == 0 {
		return CrashFiles{}, problem
	}
	_, from, _ := chain.Nearest(v1alpha1.AnnotationCrashFiles)
	return CrashFiles{Bytes: r.crashBytes, Containers: r.Containers, Blanket: from.Kind == KindNamespace}, nil
}

// plainSize leaves out exponents, with which a short quantity takes minutes to parse.
var plainSize = regexp.MustCompile(`^[0-9.]{1,16}([kMGT]|[KMGT]i)?$`)

func readCrashFiles(r *Request, value string) error {
	const least, most = 16 << 20, 1 << 40
	if on, isBool := parseBool(value); isBool && !on {
		return nil
	}
	bad := fmt.Errorf("%.80q is not false or a size from 16Mi to 1Ti, such as 2Gi", value)
	if !plainSize.MatchString(value) {
		return bad
	}
	size, err := resource.ParseQuantity(value)
	if err != nil || size.CmpInt64(least) < 0 || size.CmpInt64(most) > 0 {
		return bad
	}
	r.crashBytes = size.Value()
	return nil
}
