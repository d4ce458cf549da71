package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/**
 * One attempt to start one agent, on a thread of its own so that a hang holds up nobody for ever.
 *
 * <p>Its record is a file that only grows; a later field overrides an earlier one. An attempt that ends in
 * "refused" ran none of the agent's code and may be repeated. Any other is the last in this JVM.
 */
final class Load implements Runnable, Thread.UncaughtExceptionHandler {
    private static final long POLL_MILLIS = 100;
    /** The attempts by agent name. This, not a file that could be deleted, is what keeps an agent from loading twice. */
    private static final Map<String, Load> ATTEMPTS = new HashMap<>();

    private final Map<String, String> agent;
    private final String name;
    private final long timeout;
    private final Instrumentation instrumentation;
    private final Options options;
    private final AgentJar jar;
    private final ExitGuard guard;
    private final StringBuilder history = new StringBuilder();
    /** Whether the app may be running, which calls for agentmain in place of premain. */
    private boolean late;
    /** Whether the agent waits until WildFly has set up its logging, without which that does not start. */
    private boolean deferred;
    private File record;
    private Watch watch;
    private boolean ended;
    private boolean failed;

    Load(Map<String, String> agent, File record, Instrumentation instrumentation, boolean late) {
        this.agent = agent;
        this.name = agent.get("name");
        this.timeout = Long.parseLong(agent.get("timeoutMillis"));
        this.record = record;
        this.instrumentation = instrumentation;
        this.late = late;
        this.options = new Options(agent);
        this.jar = new AgentJar(agent, instrumentation);
        this.guard = new ExitGuard(instrumentation);
    }

    /** Starts the agent unless this JVM did so before, and waits for it: at most patience, or the agent's timeout. */
    void once(long patience) throws InterruptedException {
        deferred = agent.containsKey("usesJMX") && Command.isWildFly();
        late |= deferred;
        synchronized (ATTEMPTS) {
            Load earlier = ATTEMPTS.get(name);
            if (earlier != null) {
                earlier.repeatIn(record);
                keepLease();
                return;
            }
            // A process that restarted itself by exec has the record of its last JVM.
            record.delete();
            // A live load that could not be seen would make the status untrue. At start, the agent matters more.
            if (!write(opening()) && agent.containsKey("session")) {
                return;
            }
            if (agent.containsKey("finite")) {
                MainThread.watch();
            }
            Thread thread = new Thread(new AgentGroup("remora-".concat(name)), this, "remora-".concat(name));
            // The agent's threads inherit this, so they never keep a finished app alive.
            thread.setDaemon(true);
            thread.setContextClassLoader(ClassLoader.getSystemClassLoader());
            thread.start();
            ATTEMPTS.put(name, this);
        }
        long wait = deferred ? 0 : Math.min(patience, timeout);
        if (await(wait)) {
            return;
        }
        keepLease();
        if (!late) {
            Launcher.report("agent " + name + " has not started after " + wait / 1000 + " s; the app goes ahead");
        }
    }

    private String opening() {
        return Fields.field("way", agent.containsKey("session") ? "live" : "startup")
                + Fields.field("session", agent.get("session"))
                + Fields.field("java", System.getProperty("java.version"))
                + Fields.field("sha256", jar.digest())
                + Fields.field("name", name)
                + Fields.field("memory", agent.get("memory"))
                + Fields.field("fingerprint", agent.get("fingerprint"))
                + Fields.field("secretsDir", agent.get("secretsDir"))
                + Fields.field("checkPort", agent.get("checkPort"))
                + Fields.field("checkProperty", agent.get("checkProperty"))
                + Fields.field("deadline", Long.toString(System.currentTimeMillis() + (deferred ? 2 : 1) * timeout))
                + Fields.field("state", "loading");
    }

    /** Comes after the outcome, so that the caller does not wait for it. */
    private void keepLease() {
        if (agent.containsKey("lease")) {
            Lease.keep(agent.get("lease"));
        }
    }

    @Override
    public void run() {
        Proc thread = Proc.of("thread-self");
        write(Fields.field("ticks", thread == null ? null : Long.toString(thread.start)));
        boolean loaded = start();
        try {
            keepLease();
            if (loaded) {
                watch.follow(guard, timeout);
            }
        } catch (Throwable t) {
            // The check stays unpassed, which is what the status then says.
        }
        if (watch != null) {
            watch.end(guard);
        } else {
            guard.remove();
        }
        if (watch != null && agent.containsKey("finite")) {
            endFinishedApp();
        }
    }

    private void endFinishedApp() {
        try {
            FinishedApp app = new FinishedApp(name, instrumentation, guard);
            String holders = options.hide(app.awaitHolders((AgentGroup) Thread.currentThread().getThreadGroup()));
            app.exit(holders);
            write(Fields.field("holders", holders));
        } catch (Throwable t) {
            // The app interrupted a thread that it does not know.
        }
    }

    /** Reports whether the pod has the agent switched off. A live attach has no switch. */
    static boolean isOff(Map<String, String> agent) {
        return agent.containsKey("off") && new File(agent.get("off")).length() > 0;
    }

    /** Is the handler of an agent's thread whose exit was stopped. The record has the cause. */
    @Override
    public void uncaughtException(Thread thread, Throwable thrown) {}

    private boolean start() {
        try {
            for (long waited = 0; deferred && waited < timeout && Threads.named(Collections.singletonList("MSC service thread")).isEmpty(); waited += POLL_MILLIS) {
                Thread.sleep(POLL_MILLIS);
            }
            checkAllowed();
            Method entry = jar.load(late, guard);
            String fields = options.certificates() + Fields.field("sha256", jar.digest());
            String args = options.apply(new File(record.getPath().concat(".properties")));
            Memory.take(agent);
            watch = new Watch(this, agent, options);
            write(fields + options.server() + watch.begin());
            try {
                entry.invoke(null, entry.getParameterCount() == 2 ? new Object[] {args, instrumentation} : new Object[] {args});
            } finally {
                write(watch.entryEnded());
            }
            return succeed();
        } catch (Refusal refusal) {
            refuse(refusal.code, refusal.getMessage());
        } catch (Throwable t) {
            failOn(t instanceof InvocationTargetException ? t.getCause() : t);
        }
        return false;
    }

    private void checkAllowed() throws IOException, Refusal {
        if (isOff(agent)) {
            throw new Refusal("AgentOff", "agent " + name + " was switched off when this JVM started");
        }
        // Before a live attach the helper has checked the memory that is really in use.
        if (!agent.containsKey("session")) {
            Memory.require(agent);
        }
        String version = System.getProperty("java.specification.version");
        int least = Integer.parseInt(agent.getOrDefault("minJava", "0"));
        if (Integer.parseInt(version.startsWith("1.") ? version.substring(2) : version) < least) {
            throw new Refusal("JavaTooOld", "the agent needs Java " + least + ", and the JVM is " + System.getProperty("java.version"));
        }
        String tmp = System.getProperty("java.io.tmpdir", "/tmp");
        if (agent.containsKey("needsTmp") && !new File(tmp).canWrite()) {
            throw new Refusal("TmpNotWritable", "the agent needs to write to " + tmp);
        }
        jar.readReceipt();
        options.readSecrets();
    }

    private void failOn(Throwable thrown) {
        String detail = options.describe(thrown).concat(hint(thrown));
        if (watch == null) {
            refuse(thrown instanceof UnsupportedClassVersionError ? "JavaTooOld" : "JARInvalid", "loading the agent's class gave " + detail);
        } else if (thrown instanceof NoClassDefFoundError && String.valueOf(thrown.getMessage()).contains(ExitGuard.NAME)) {
            watch.stopsExit("exit");
        } else {
            fail("AgentThrew", (late ? "agentmain" : "premain") + " threw " + detail);
        }
    }

    private static String hint(Throwable thrown) {
        if (thrown instanceof SecurityException) {
            return Launcher.GRANT;
        }
        boolean missing = thrown instanceof ClassNotFoundException || thrown instanceof NoClassDefFoundError;
        return missing ? moduleHint(thrown.toString()) : "";
    }

    /** Returns what to do if a text tells of a class of the JDK's that is missing, or else "". */
    static String moduleHint(String text) {
        String dotted = text.replace('/', '.');
        for (String root : new String[] {"java.", "javax.", "jdk.", "sun.", "com.sun."}) {
            if (dotted.contains("ClassNotFoundException: ".concat(root)) || dotted.contains("NoClassDefFoundError: ".concat(root))) {
                return "; add that class's module with --add-modules, to the JVM's options or to its jlink image";
            }
        }
        return "";
    }

    private void refuse(String code, String detail) {
        synchronized (ATTEMPTS) {
            ATTEMPTS.remove(name);
        }
        report("refused", code, detail);
    }

    private synchronized boolean succeed() {
        if (!failed) {
            end(Fields.field("state", "loaded"));
        }
        return !failed;
    }

    /** Records the first failure of the agent's own code, on whichever thread. */
    void fail(String code, String detail) {
        synchronized (this) {
            if (failed) {
                return;
            }
            failed = true;
        }
        report("failed", code, detail);
    }

    synchronized boolean hasFailed() {
        return failed;
    }

    private void report(String state, String code, String detail) {
        Launcher.report(code.equals("AgentOff") ? "switched off: ".concat(name) : "agent " + name + " did not start (" + code + "): " + detail);
        end(Fields.field("code", code) + Fields.field("detail", detail) + Fields.field("state", state));
    }

    private synchronized void end(String fields) {
        write(fields);
        ended = true;
        notifyAll();
    }

    private synchronized boolean await(long millis) throws InterruptedException {
        long start = System.nanoTime();
        for (long left = millis; !ended && left > 0; left = millis - (System.nanoTime() - start) / 1_000_000) {
            wait(left);
        }
        return ended;
    }

    /** Answers a caller that did not find the record. */
    private synchronized void repeatIn(File other) {
        if (!other.equals(record) || !other.exists()) {
            record = other;
            String all = history.toString();
            history.setLength(0);
            write(all);
        }
    }

    synchronized boolean write(String fields) {
        if (fields.isEmpty()) {
            return true;
        }
        history.append(fields);
        try {
            Fields.append(record, fields);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
