package webhook

import (
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"remora.dev/remora/internal/agent/patch"
)

// review is the part of an AdmissionReview that the pod webhook reads.
type review struct {
	Request podRequest `json:"request"`
}

type podRequest struct {
	UID         types.UID `json:"uid"`
	Namespace   string    `json:"namespace"`
	Operation   string    `json:"operation"`
	SubResource string    `json:"subResource"`
	DryRun      bool      `json:"dryRun"`
	UserInfo    struct {
		Username string `json:"username"`
	} `json:"userInfo"`
	Object struct {
		Metadata struct {
			Name            string                  `json:"name"`
			GenerateName    string                  `json:"generateName"`
			Labels          map[string]string       `json:"labels"`
			Annotations     map[string]string       `json:"annotations"`
			OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
		} `json:"metadata"`
		Spec json.RawMessage `json:"spec"`
	} `json:"object"`
}

// pod returns the pod with no spec.
func (r *podRequest) pod() *corev1.Pod {
	metadata := &r.Object.Metadata
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: metadata.Name, GenerateName: metadata.GenerateName, Namespace: r.Namespace,
		Labels: metadata.Labels, Annotations: metadata.Annotations, OwnerReferences: metadata.OwnerReferences,
	}}
}

func writeAllowed(w http.ResponseWriter, uid types.UID, operations []patch.Operation, warnings []string) error {
	response := admissionv1.AdmissionResponse{UID: uid, Allowed: true, Warnings: warnings}
	if len(operations) > 0 {
		encoded, err := json.Marshal(operations)
		if err != nil {
			return err
		}
		response.Patch, response.PatchType = encoded, ptr.To(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Response: &response,
	})
}
