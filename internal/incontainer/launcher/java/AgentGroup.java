package dev.remora.launcher;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Holds the threads that an agent starts. What they throw does not reach the app's default handler, which may exit. */
final class AgentGroup extends ThreadGroup {
    AgentGroup(String name) {
        super(name);
    }

    @Override
    public void uncaughtException(Thread thread, Throwable thrown) {
        System.err.print("Exception in thread \"" + thread.getName() + "\" ");
        thrown.printStackTrace();
    }

    /** Returns this group's threads that keep the JVM alive, if the app's main thread and all of its others have ended. */
    List<Thread> holders() {
        List<Thread> holders = new ArrayList<>();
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
                holders.add(thread);
            }
        }
        return mainReturned ? holders : Collections.<Thread>emptyList();
    }
}
