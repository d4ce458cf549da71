package patch

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// What an added container asks for at most. In a Guaranteed pod that is its limit too, and so has to be enough to copy an agent quickly.
var (
	little = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("16Mi"), corev1.ResourceEphemeralStorage: resource.MustParse("1Mi"),
	}
	enough = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("200m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
)

// resourcesBeside gives an added container the resources that the app names, so that the pod keeps its QoS class and passes the same quotas.
// It asks for no more than the app, and for as little as the LimitRanges allow: a pod's requests never fall below an init container's, even
// when the app is resized.
func resourcesBeside(app corev1.ResourceRequirements, ranges []corev1.LimitRange) corev1.ResourceRequirements {
	own := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	items := containerLimits(ranges)
	for name, wanted := range little {
		limit, limited := app.Limits[name]
		request, requested := app.Requests[name]
		if !requested && !limited {
			continue
		} else if !requested {
			request = limit
		}
		_, canFix := enough[name]
		fixed := canFix && guaranteed(app)
		if fixed {
			wanted = enough[name]
		}
		for _, item := range items {
			wanted = larger(wanted, item.Min[name])
			if ratio := item.MaxLimitRequestRatio[name]; ratio.Sign() > 0 && !fixed {
				wanted = larger(wanted, *resource.NewMilliQuantity(roundedUp(name, limit.AsApproximateFloat64()/ratio.AsApproximateFloat64()), limit.Format))
			}
		}
		if own.Requests[name] = smaller(wanted, request); fixed {
			own.Limits[name] = own.Requests[name]
		} else if limited {
			own.Limits[name] = limit
		}
	}
	return own
}

func containerLimits(ranges []corev1.LimitRange) (items []corev1.LimitRangeItem) {
	for _, limits := range ranges {
		items = append(items, limits.Spec.Limits...)
	}
	return slices.DeleteFunc(items, func(item corev1.LimitRangeItem) bool { return item.Type != corev1.LimitTypeContainer })
}

// roundedUp gives thousandths of a CPU, or of a whole number of bytes.
func roundedUp(name corev1.ResourceName, amount float64) int64 {
	if name == corev1.ResourceCPU {
		return int64(math.Ceil(amount * 1000))
	}
	return int64(math.Ceil(amount)) * 1000
}

func guaranteed(app corev1.ResourceRequirements) bool {
	for name := range enough {
		limit, limited := app.Limits[name]
		if request, requested := app.Requests[name]; !limited || (requested && !request.Equal(limit)) {
			return false
		}
	}
	return true
}

func larger(a, b resource.Quantity) resource.Quantity {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}

func smaller(a, b resource.Quantity) resource.Quantity {
	if a.Cmp(b) < 0 {
		return a
	}
	return b
}
