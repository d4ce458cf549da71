package jvms

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"remora.dev/remora/test/tools"
)

// OrderClass is the class that Hoard fills its heap with.
const OrderClass = "app.Hoard$Order"

// counterSource calls the reader by reflection, since it is only in JDK 8.
const counterSource = `public class Counter {
    public static void main(String[] args) throws Exception {
        Class<?> reader = Class.forName("com.sun.tools.hat.internal.parser.Reader");
        Object heap = reader.getMethod("readFile", String.class, boolean.class, int.class).invoke(null, args[0], false, 0);
        heap.getClass().getMethod("resolve", boolean.class).invoke(heap, false);
        Object type = heap.getClass().getMethod("findClass", String.class).invoke(heap, args[1]);
        System.out.println("\ninstances " + type.getClass().getMethod("getInstancesCount", boolean.class).invoke(type, false));
    }
}`

// Instances opens a heap dump with the reader of the JDK's jhat, and counts the objects of a class.
func Instances(t testing.TB, dump, class string) int {
	t.Helper()
	classPath := JAR(t, map[string]string{"Counter.java": counterSource}) + ":" + filepath.Join(tools.JDK(t, 8), "lib", "tools.jar")
	out, err := exec.Command(Tool(t, 8, "java"), "-Xmx2g", "-cp", classPath, "Counter", dump, class).CombinedOutput()
	require.NoError(t, err, "%.2000s", out)
	require.NotContains(t, string(out), "Unexpected EOF")
	_, count, _ := strings.Cut(string(out), "\ninstances ")
	instances, err := strconv.Atoi(strings.TrimSpace(count))
	require.NoError(t, err)
	return instances
}
