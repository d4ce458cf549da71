package settings

// CrashDir is where a pod's volume for crash files is mounted.
const CrashDir = Dir + "-crashes"

// CrashLog names a container's crash log in CrashDir. A JVM overwrites it, so a crash loop cannot fill the volume.
func CrashLog(container string) string { return container + ".hs_err.log" }

// CrashDump names a container's heap dump in CrashDir. A JVM never overwrites it, so the volume has to hold only one.
func CrashDump(container string) string { return container + ".hprof" }
