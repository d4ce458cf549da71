package dev.remora.launcher;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Follows an agent from its start until it is known to work. The thread that starts the agent has the watch as its value, and so
 * does each thread that descends from it.
 */
final class Watch {
    /** How long an agent that shows no sign of life counts as starting, if it has threads of its own. */
    private static final long STARTING_MILLIS = 10_000;
    private static final long CHECK_MILLIS = 600_000;
    private static final long POLL_MILLIS = 100;
    private static final long SLOW_POLL_MILLIS = 5_000;
    private static final int MAX_SAID = 2000;

    private static final InheritableThreadLocal<Watch> CURRENT = new InheritableThreadLocal<Watch>() {
        @Override
        protected Watch childValue(Watch watch) {
            if (watch != null) {
                watch.hasThreads = true;
            }
            return watch;
        }
    };

    private final Load load;
    private final Map<String, String> agent;
    private final Options options;
    private final List<String> signs;
    /** Threads with the right names that are not the agent's. */
    private final List<Thread> earlier;
    private final List<Tap> taps = new ArrayList<>();
    private final StringBuffer said = new StringBuffer();
    private volatile boolean hasThreads;
    private volatile boolean starting = true;
    private volatile boolean loggedFailure;
    /** Whether the agent's logger has yet to take hold of the tap. */
    private volatile boolean awaitsLogger;
    private boolean alive;
    private int reported;
    private String contact;

    Watch(Load load, Map<String, String> agent, Options options) {
        this.load = load;
        this.agent = agent;
        this.options = options;
        this.signs = Fields.all(agent, "checkThread:");
        this.earlier = Threads.named(signs);
    }

    /** Returns the watch of the agent that the calling thread belongs to, or null. */
    static Watch current() {
        return CURRENT.get();
    }

    /** Makes the calling thread the agent's, and returns the record's fields that say what is checked. */
    String begin() {
        CURRENT.set(this);
        if (System.err != null) {
            taps.add(Tap.open(false));
        }
        if (System.out != null && agent.containsKey("logFailed")) {
            taps.add(Tap.open(true));
        }
        awaitsLogger = agent.containsKey("logProperty") && "debug".equals(System.getProperty(agent.get("logProperty")));
        contact = awaitsLogger || agent.containsKey("contactThread") ? "unreached" : null;
        return Fields.field("checkThread", signs.isEmpty() ? null : signs.get(0)) + Fields.field("contact", contact);
    }

    /** Takes the calling thread back once the agent's entry method has ended, and returns what the record gains. */
    String entryEnded() {
        CURRENT.remove();
        return look();
    }

    /** Reports whether a request to exit is to be stopped, and if so fails the agent. */
    boolean stopsExit(String request) {
        if (!starting) {
            return false;
        }
        // The app's handler for all threads might exit in the agent's place.
        Thread.currentThread().setUncaughtExceptionHandler(load);
        load.fail("AgentExited", "the agent called " + request + said());
        return true;
    }

    /** Notes what one of the agent's threads prints, and reports whether the app's log gets it too. */
    boolean hear(String text) {
        if (text.contains(ExitGuard.NAME)) {
            stopsExit("exit");
        }
        loggedFailure |= has(text, agent.get("logFailed"));
        if (has(text, agent.get("logReached"))) {
            setContact("reached");
        }
        for (String lost : Fields.all(agent, "logLost:")) {
            if (text.contains(lost)) {
                setContact("unreached");
            }
        }
        if (has(text, agent.get("logHidden"))) {
            awaitsLogger = false;
            return false;
        }
        String line = text.trim();
        boolean noise = line.startsWith("at ") || line.startsWith("... ") || line.contains("INFO") || line.contains("DEBUG");
        if (!noise && said.length() < MAX_SAID) {
            said.append(text);
        }
        return true;
    }

    private static boolean has(String text, String part) {
        return part != null && text.contains(part);
    }

    private synchronized void setContact(String state) {
        if (contact != null && !contact.equals(state)) {
            contact = state;
            said.setLength(0);
            load.write(Fields.field("contact", state) + Fields.field("said", ""));
        }
    }

    /** Returns what the agent has printed, as the end of a problem's detail. */
    String said() {
        String text = said.toString();
        return text.trim().isEmpty() ? "" : "; it printed: " + options.hide(text) + Load.moduleHint(text);
    }

    /** Many agents finish starting in the background. This returns when there is nothing more to learn. */
    void follow(ExitGuard guard, long timeout) throws InterruptedException {
        long start = System.nanoTime();
        for (long waited = 0; !load.hasFailed(); waited = (System.nanoTime() - start) / 1_000_000) {
            if (starting && (!hasThreads || waited > (alive && !awaitsLogger ? STARTING_MILLIS : timeout))) {
                end(guard);
            }
            if (!starting && (alive ? !"unreached".equals(contact) : waited > CHECK_MILLIS)) {
                return;
            }
            Thread.sleep(waited < timeout ? POLL_MILLIS : SLOW_POLL_MILLIS);
            if (loggedFailure) {
                // Its stack trace follows the line.
                Thread.sleep(POLL_MILLIS);
                load.fail("AgentNotWorking", "the agent logged that it could not start" + said());
            }
            load.write(look());
        }
    }

    /** Gives the app back its streams and its speed of class loading. */
    void end(ExitGuard guard) {
        starting = load.hasFailed();
        guard.remove();
        untap();
    }

    private void untap() {
        while (!taps.isEmpty()) {
            Tap.release(taps.remove(0));
        }
    }

    /** Returns the fields of what has changed. */
    private String look() {
        String fields = "";
        String property = agent.get("checkProperty");
        if (!alive && (property == null || System.getProperty(property) != null) && (signs.isEmpty() || !earlier.containsAll(Threads.named(signs)))) {
            alive = true;
            fields = Fields.field("check", "passed");
        }
        if (alive && !awaitsLogger) {
            untap();
        }
        if (agent.containsKey("contactThread") && !Threads.named(Fields.all(agent, "contactThread")).isEmpty()) {
            setContact("reached");
        }
        if (reported != said.length() && (!alive || "unreached".equals(contact) || agent.containsKey("checkPort"))) {
            reported = said.length();
            fields += Fields.field("said", options.hide(said.toString()));
        }
        return fields;
    }
}
