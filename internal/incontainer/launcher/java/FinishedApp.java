package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Ends a JVM that only an agent's threads keep alive, as it would have ended without them. In doubt it only reports. */
final class FinishedApp {
    private static final long POLL_MILLIS = 2_000;
    /** An agent may need a moment to finish after the app has. */
    private static final int POLLS = 6;

    private final String agent;
    private final Instrumentation instrumentation;
    private final ExitGuard guard;

    FinishedApp(String agent, Instrumentation instrumentation, ExitGuard guard) {
        this.agent = agent;
        this.instrumentation = instrumentation;
        this.guard = guard;
    }

    /** Waits until the app has finished and the group's threads hold its JVM, and returns their names. */
    String awaitHolders(AgentGroup group) throws InterruptedException {
        List<Thread> holders;
        int seen = 0;
        do {
            Thread.sleep(POLL_MILLIS);
            holders = group.holders();
            seen = holders.isEmpty() || runsApp(holders) ? 0 : seen + 1;
        } while (seen < POLLS);
        List<String> names = new ArrayList<>();
        for (Thread holder : holders) {
            names.add(holder.getName());
        }
        return String.join(", ", names);
    }

    /** A pool of the app's puts its threads into the agent's group if the agent's thread was the first to use it. */
    private boolean runsApp(List<Thread> threads) {
        Set<String> running = new HashSet<>();
        for (Thread thread : threads) {
            for (StackTraceElement frame : thread.getStackTrace()) {
                running.add(frame.getClassName());
            }
        }
        for (Class<?> loaded : appClasses()) {
            if (running.contains(loaded.getName())) {
                return true;
            }
        }
        return false;
    }

    private List<Class<?>> appClasses() {
        List<Class<?>> classes = new ArrayList<>();
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (!loaded.isArray() && guard.isOfApp(loaded.getClassLoader(), loaded.getProtectionDomain())) {
                classes.add(loaded);
            }
        }
        return classes;
    }

    /** Exits with the app's own status. It returns if that is unknown, or if an idle holder may be one of the app's. */
    void exit(String holders) throws IOException {
        String news = "the app has finished, and threads of agent " + agent + " kept its JVM alive: " + holders;
        int status = guard.agentRanApp() ? MainThread.UNKNOWN : MainThread.exitStatus(appClasses());
        if (status == MainThread.UNKNOWN) {
            Launcher.report(news + "; the JVM stays, since Remora cannot tell how it would have ended");
            return;
        }
        Launcher.report(news + "; the JVM exits with status " + status);
        leaveTerminationMessage(news);
        System.exit(status);
    }

    /** The attacher makes an Event of this, since the record cannot be read once the container is gone. The app's own message wins. */
    private static void leaveTerminationMessage(String text) {
        File log = new File("/dev/termination-log");
        try {
            if (log.exists() && log.length() == 0) {
                Fields.append(log, "remora: ".concat(text));
            }
        } catch (IOException e) {
            // The container's log has the same line.
        }
    }
}
