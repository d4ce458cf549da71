package imagecheck

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// amounts are a container's request and limit, in thousandths of a CPU or in bytes.
type amounts struct{ request, limit float64 }

// resourcesWithin returns small requests and limits that the LimitRanges allow, for each of so many containers in one pod.
// It names both limits, since a ResourceQuota may demand them.
func resourcesWithin(ranges []corev1.LimitRange, containers int) corev1.ResourceRequirements {
	const mebibyte = 1 << 20
	cpu := fit(amounts{10, 250}, corev1.ResourceCPU, ranges, containers)
	memory := fit(amounts{16 * mebibyte, 128 * mebibyte}, corev1.ResourceMemory, ranges, containers)
	list := func(cpu, memory float64) corev1.ResourceList {
		return corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(cpu), resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(int64(memory), resource.BinarySI),
		}
	}
	return corev1.ResourceRequirements{Requests: list(cpu.request, memory.request), Limits: list(cpu.limit, memory.limit)}
}

func fit(wanted amounts, name corev1.ResourceName, ranges []corev1.LimitRange, containers int) amounts {
	amount := func(list corev1.ResourceList) float64 {
		quantity := list[name]
		if name == corev1.ResourceCPU {
			return float64(quantity.MilliValue())
		}
		return float64(quantity.Value())
	}
	least, most, ratio := 0.0, math.Inf(1), math.Inf(1)
	for _, limits := range ranges {
		for _, item := range limits.Spec.Limits {
			sharers := 1.0
			if item.Type == corev1.LimitTypePod {
				sharers = float64(containers)
			} else if item.Type != corev1.LimitTypeContainer {
				continue
			}
			least = max(least, math.Ceil(amount(item.Min)/sharers))
			if amount(item.Max) > 0 {
				most = min(most, math.Floor(amount(item.Max)/sharers))
			}
			if allowed := item.MaxLimitRequestRatio[name]; allowed.Sign() > 0 {
				ratio = min(ratio, allowed.AsApproximateFloat64())
			}
		}
	}
	limit := min(max(wanted.limit, least), most)
	request := max(wanted.request, least, math.Ceil(limit/ratio))
	return amounts{request: min(request, limit), limit: limit}
}
