package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.util.Map;

/**
 * Checks at start that an agent fits beside an app whose heap is at its maximum. Admission applies the same rule, but only the JVM
 * knows its real limit and heap in a first pod, or after a start script has sized them.
 */
final class Memory {
    private static final long NO_LIMIT = 1L << 56;
    /** Is added to what a refusal advises, since the app's use may still grow. */
    private static final long MARGIN = 16 << 20;
    private static final String PERCENTAGE = "-XX:MaxRAMPercentage=";

    /** What the agents that have started need, outside the heap and in it. */
    private static long takenOutside;
    private static long takenInHeap;

    private Memory() {}

    /** Refuses an agent that does not fit beside those before it. */
    static synchronized void require(Map<String, String> agent) throws Refusal {
        if (!agent.containsKey("memory")) {
            return;
        }
        String options = Proc.options().concat(" ");
        // A buildpack sizes the metaspace for the classes that it saw: the launcher's, not the agent's.
        long metaspace = size(options, "-XX:MaxMetaspaceSize=");
        if (metaspace > 0 && metaspace < number(agent, "metaspace")) {
            throw low("the JVM's metaspace is limited to " + text(metaspace) + ", and the agent needs " + text(number(agent, "metaspace")));
        }
        long inHeap = takenInHeap + number(agent, "heap");
        if (Runtime.getRuntime().maxMemory() < inHeap) {
            throw low("the JVM's heap is limited to " + text(Runtime.getRuntime().maxMemory()) + ", and needs over " + text(inHeap) + " for the agent");
        }
        long limit = containerLimit();
        long heap = largestHeap(options, limit);
        long used = number(agent, "appMemory") + takenOutside;
        long need = number(agent, "memory");
        if (limit == NO_LIMIT || heap + used + need <= limit) {
            return;
        }
        String fix = "a limit of " + text(heap + used + need + MARGIN) + " with -Xmx" + (heap >> 20) + "m would do";
        long smaller = limit - used - need - MARGIN;
        if (smaller > heap / 4) {
            fix += ", and so would -Xmx" + (smaller >> 20) + "m";
        }
        throw low("the memory limit of " + text(limit) + " has to hold a heap of up to " + text(heap) + ", about " + text(used)
                + " outside the heap, and " + text(need) + " for the agent; " + fix);
    }

    /** Counts an agent whose code is about to run. */
    static synchronized void take(Map<String, String> agent) {
        takenOutside += number(agent, "memory");
        takenInHeap += number(agent, "heap");
    }

    /** Some collectors leave up to a ninth of the heap out of maxMemory, so the options count where they agree with it that far. */
    private static long largestHeap(String options, long limit) {
        long stated = Math.max(size(options, "-Xmx"), size(options, "-XX:MaxHeapSize="));
        if (stated == 0 && options.contains(PERCENTAGE)) {
            stated = limit * Math.min(size(options, PERCENTAGE), 100) / 100;
        }
        long usable = Runtime.getRuntime().maxMemory();
        return stated > usable && stated <= usable / 7 * 8 ? stated : usable;
    }

    /** Returns the lowest limit of the process's cgroup and its ancestors, in either version of cgroups. */
    private static long containerLimit() {
        long lowest = NO_LIMIT;
        for (String line : read(new File("/proc/self/cgroup")).split("\n")) {
            String[] parts = line.split(":", 3);
            if (parts.length == 3 && parts[1].isEmpty()) {
                lowest = Math.min(lowest, limitAbove("/sys/fs/cgroup", parts[2], "memory.max"));
            } else if (parts.length == 3 && parts[1].equals("memory")) {
                lowest = Math.min(lowest, limitAbove("/sys/fs/cgroup/memory", parts[2], "memory.limit_in_bytes"));
            }
        }
        return lowest;
    }

    private static long limitAbove(String mount, String group, String name) {
        long lowest = NO_LIMIT;
        for (File dir = new File(group); dir != null; dir = dir.getParentFile()) {
            File file = new File(mount.concat(dir.getPath()), name);
            long limit = file.exists() ? size(read(file).concat(" "), 0) : 0;
            if (limit > 0) {
                lowest = Math.min(lowest, limit);
            }
        }
        return lowest;
    }

    /** Returns the size that the last such option gives, or 0. */
    private static long size(String options, String option) {
        int at = options.lastIndexOf(option);
        return at < 0 ? 0 : size(options, at + option.length());
    }

    /** Reads a size such as 64m, or returns 0. The text must go on after it. */
    private static long size(String text, int from) {
        int to = from;
        while (Character.isDigit(text.charAt(to))) {
            to++;
        }
        if (to == from || to - from > 15) {
            return 0;
        }
        int unit = "kmgt".indexOf(Character.toLowerCase(text.charAt(to))) + 1;
        return Long.parseLong(text.substring(from, to)) << 10 * unit;
    }

    private static String read(File file) {
        try {
            return Fields.read(file);
        } catch (IOException e) {
            return "";
        }
    }

    private static long number(Map<String, String> agent, String name) {
        return Long.parseLong(agent.getOrDefault(name, "0"));
    }

    private static String text(long bytes) {
        return (bytes >> 20) + " MiB";
    }

    private static Refusal low(String detail) {
        return new Refusal("LowMemory", detail);
    }
}
