package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.util.List;
import java.util.Map;

/**
 * The agent that the JVM loads. Its argument is a directory with a settings file, which names the real agents
 * unless a variable does.
 *
 * <p>An exception from premain would abort the JVM's start, so none leaves this class. Every start pays for this
 * package, in the interpreter: it uses no lambda, regular expression, logging or hashing.
 */
public final class Launcher {
    /** How long a live load may occupy the JVM's one attach thread. After that the helper watches the record. */
    private static final long ATTACH_THREAD_MILLIS = 1000;
    /** How long a starting app waits for all of its agents, unless its probes allow less. */
    private static final String START_WAIT_MILLIS = "60000";

    static final String GRANT = "; under a security manager, the policy must grant launcher.jar java.security.AllPermission";

    private Launcher() {}

    public static void premain(String home, Instrumentation instrumentation) {
        try {
            if (!Command.isTool() && Conflicts.isFollowed() && AfterOtherAgents.defer(home, instrumentation)) {
                return;
            }
        } catch (Throwable t) {
            // What prevents this, such as a security manager, is met again below and reported there.
        }
        start(home, instrumentation);
    }

    /** Starts the agents in their order. They share one wait, after which the app goes ahead. */
    static void start(String home, Instrumentation instrumentation) {
        try {
            long began = System.nanoTime();
            boolean tool = Command.isTool();
            String given = System.getenv(Variables.AGENTS);
            List<Map<String, String>> agents = given != null ? Variables.agents(given) : Fields.agents(new File(home, "settings"));
            for (int i = 0; i < agents.size(); i++) {
                Map<String, String> agent = agents.get(i);
                long wait = Long.parseLong(agent.getOrDefault("startWaitMillis", START_WAIT_MILLIS));
                long left = wait - (System.nanoTime() - began) / 1_000_000;
                // An agent that hangs leaves a part of the wait to those after it.
                long patience = Math.max(i == agents.size() - 1 ? left : left * 3 / 4, 0);
                if (!tool && (Load.isOff(agent) || Command.matches(agent.get("mainClass")))) {
                    new Claim(home, agent, instrumentation).loadIfFirst(patience);
                } else if (Load.isOff(agent)) {
                    markTool();
                }
            }
        } catch (Throwable t) {
            report("no agent was loaded: " + t + (t instanceof SecurityException ? GRANT : ""));
        }
    }

    /** Tells the guard that a JVM ran. A script may capture this one's output, so the line goes to the container's own log. */
    private static void markTool() {
        Proc self = Proc.of("self");
        try {
            if (self != null) {
                Fields.append(new File("/proc/" + self.first().pid + "/fd/2"), "remora: a tool's JVM has started\n");
            }
        } catch (IOException e) {
            // The guard then takes the crash for the app's own.
        }
    }

    public static void agentmain(String home, Instrumentation instrumentation) {
        try {
            for (Map<String, String> agent : Fields.agents(new File(home, "settings"))) {
                new Load(agent, new File(agent.get("records")), instrumentation, true).once(ATTACH_THREAD_MILLIS);
            }
        } catch (Throwable t) {
            report("no agent was loaded: " + t);
        }
    }

    /** Prints one line to the app's log. */
    static void report(String text) {
        System.err.println("remora: " + text.replace('\n', ' ').replace('\r', ' '));
    }
}
