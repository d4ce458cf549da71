package dev.remora.launcher;

import java.util.ArrayList;
import java.util.List;

/** Looks at the JVM's threads without stopping them, as a dump of their stacks would. */
final class Threads {
    private Threads() {}

    /** Returns those whose name begins with one of the prefixes. */
    static List<Thread> named(List<String> prefixes) {
        List<Thread> found = new ArrayList<>();
        if (prefixes.isEmpty()) {
            return found;
        }
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        Thread[] all = new Thread[root.activeCount() + 64];
        for (int i = root.enumerate(all) - 1; i >= 0; i--) {
            for (String prefix : prefixes) {
                if (all[i].getName().startsWith(prefix)) {
                    found.add(all[i]);
                }
            }
        }
        return found;
    }
}
