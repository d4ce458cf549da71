package dev.remora.launcher;

import java.io.File;
import java.lang.instrument.Instrumentation;
import java.util.Map;

/**
 * The agent that the JVM loads. Its argument is a directory with a settings file, which names the real agents.
 *
 * <p>An exception from premain would abort the JVM's start, so none leaves this class. Every start pays for this
 * package, in the interpreter: it uses no lambda, regular expression, logging or hashing.
 */
public final class Launcher {
    /** How long a live load may occupy the JVM's one attach thread. After that the helper watches the record. */
    private static final long ATTACH_THREAD_MILLIS = 1000;

    private Launcher() {}

    public static void premain(String home, Instrumentation instrumentation) {
        try {
            if (Command.isTool()) {
                return;
            }
            for (Map<String, String> agent : Fields.agents(new File(home, "settings"))) {
                if (Command.matches(agent.get("mainClass"))) {
                    new Claim(home, agent, instrumentation).loadIfFirst();
                }
            }
        } catch (Throwable t) {
            report("no agent was loaded: " + t);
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
