// Package bench measures each speed and memory goal as a ratio, with both sides in one run. It has the build tag bench.
package bench
