package dev.remora.launcher;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Holds the threads that an agent starts. What they throw does not reach the app's default handler, which may exit. */
final class AgentGroup extends ThreadGroup {
    private static final long POLL_MILLIS = 2_000;

    AgentGroup(String name) {
        super(name);
    }

    @Override
    public void uncaughtException(Thread thread, Throwable thrown) {
        System.err.print("Exception in thread \"" + thread.getName() + "\" ");
        thrown.printStackTrace();
    }

    /** Waits until only this group's threads keep the JVM alive, and returns their names. */
    String awaitHolders() throws InterruptedException {
        // An agent may need a moment to finish after the app has.
        for (int seen = 0; ; Thread.sleep(POLL_MILLIS)) {
            List<String> holders = holders();
            seen = holders.isEmpty() ? 0 : seen + 1;
            if (seen > 5) {
                return String.join(", ", holders);
            }
        }
    }

    private List<String> holders() {
        List<String> names = new ArrayList<>();
        boolean mainReturned = false;
        for (Thread thread : Threads.named(Collections.singletonList(""))) {
            ThreadGroup group = thread.getThreadGroup();
            while (group != null && !(group instanceof AgentGroup)) {
                group = group.getParent();
            }
            if (thread.getName().equals("DestroyJavaVM")) {
                mainReturned = true;
            } else if (!thread.isDaemon() && group == null) {
                return Collections.emptyList();
            } else if (!thread.isDaemon() && group == this) {
                names.add(thread.getName());
            }
        }
        return mainReturned ? names : Collections.<String>emptyList();
    }
}
