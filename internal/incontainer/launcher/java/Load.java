package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/**
 * One attempt to start one agent, on a thread of its own so that a hang holds up nobody for ever.
 *
 * <p>Its record is a file that only grows; a later field overrides an earlier one. An attempt that ends in
 * "refused" ran none of the agent's code and may be repeated. Any other is the last in this JVM.
 */
final class Load implements Runnable {
    private static final long CHECK_MILLIS = 600_000;
    private static final long POLL_MILLIS = 100;
    /** The attempts by agent name. This, not a file that could be deleted, is what keeps an agent from loading twice. */
    private static final Map<String, Load> ATTEMPTS = new HashMap<>();
    /** The digest of each agent class's JAR. A class loader would ignore a second JAR with the same class. */
    private static final Map<String, String> DIGESTS = new HashMap<>();

    private final Map<String, String> agent;
    private final String name;
    private final Instrumentation instrumentation;
    /** Whether the app may be running, which calls for agentmain in place of premain. */
    private final boolean late;
    private final Options options;
    private final StringBuilder history = new StringBuilder();
    private File record;
    private String digest;
    private boolean ended;

    Load(Map<String, String> agent, File record, Instrumentation instrumentation, boolean late) {
        this.agent = agent;
        this.name = agent.get("name");
        this.record = record;
        this.instrumentation = instrumentation;
        this.late = late;
        this.options = new Options(agent);
        this.digest = agent.get("sha256");
    }

    /** Starts the agent unless this JVM did so before, and waits for it: at most patience, or the agent's timeout. */
    void once(long patience) throws InterruptedException {
        long timeout = Long.parseLong(agent.get("timeoutMillis"));
        synchronized (ATTEMPTS) {
            Load earlier = ATTEMPTS.get(name);
            if (earlier != null) {
                earlier.repeatIn(record);
                keepLease();
                return;
            }
            // A live load that could not be seen would make the status untrue. At start, the agent matters more.
            if (!write(opening(timeout)) && agent.containsKey("session")) {
                return;
            }
            Thread thread = new Thread(this, "remora-".concat(name));
            // The agent's threads inherit this, so they never keep a finished app alive.
            thread.setDaemon(true);
            thread.setContextClassLoader(ClassLoader.getSystemClassLoader());
            thread.start();
            ATTEMPTS.put(name, this);
        }
        if (await(Math.min(patience, timeout))) {
            return;
        }
        keepLease();
        if (!late) {
            Launcher.report("agent " + name + " has not started after " + timeout / 1000 + " s; the app goes ahead");
        }
    }

    private String opening(long timeout) {
        return Fields.field("way", agent.containsKey("session") ? "live" : "startup")
                + Fields.field("session", agent.get("session"))
                + Fields.field("java", System.getProperty("java.version"))
                + Fields.field("sha256", digest)
                + Fields.field("secretsDir", agent.get("secretsDir"))
                + Fields.field("checkPort", agent.get("checkPort"))
                + Fields.field("checkProperty", agent.get("checkProperty"))
                + Fields.field("deadline", Long.toString(System.currentTimeMillis() + timeout))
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
        boolean loaded = start();
        try {
            keepLease();
            if (loaded) {
                watchProperty();
            }
        } catch (Throwable t) {
            // The check stays unpassed, which is what the status then says.
        }
    }

    private boolean start() {
        boolean ran = false;
        try {
            Class<?> agentClass = isAllowed() ? loadClass() : null;
            if (agentClass == null) {
                return false;
            }
            String certificates = options.certificates();
            Method entry = entry(agentClass);
            String args;
            try {
                args = options.apply(new File(record.getPath().concat(".properties")));
            } catch (IOException e) {
                return refuse("AgentSettingsInvalid", "the agent cannot be given its credentials: " + options.describe(e));
            }
            ran = true;
            if (entry.getParameterCount() == 2) {
                entry.invoke(null, args, instrumentation);
            } else {
                entry.invoke(null, args);
            }
            end(certificates + Fields.field("sha256", digest) + check() + Fields.field("state", "loaded"));
            return true;
        } catch (Throwable t) {
            failOn(t, ran);
            return false;
        }
    }

    private boolean isAllowed() throws IOException {
        String version = System.getProperty("java.specification.version");
        int least = Integer.parseInt(agent.getOrDefault("minJava", "0"));
        if (Integer.parseInt(version.startsWith("1.") ? version.substring(2) : version) < least) {
            return refuse("JavaTooOld", "the agent needs Java " + least + ", and the JVM is " + System.getProperty("java.version"));
        }
        if (agent.containsKey("receipt") && !hasReceipt(new File(agent.get("receipt")))) {
            return false;
        }
        String missing = options.missingSecret();
        return missing == null || refuse("AgentSecretsMissing", missing + " was missing, empty or unreadable");
    }

    /** Checks what the helper noted when it copied and hashed the JAR. */
    private boolean hasReceipt(File file) throws IOException {
        if (!file.exists()) {
            return refuse("JARMissing", agent.get("jar") + " was not copied");
        }
        Map<String, String> receipt = Fields.agents(file).get(0);
        if (receipt.containsKey("code")) {
            return refuse(receipt.get("code"), receipt.get("detail"));
        }
        if (digest != null && !digest.equals(receipt.get("sha256"))) {
            return refuse("JARDigestMismatch", "the JAR has the digest " + receipt.get("sha256") + ", not " + digest);
        }
        digest = receipt.get("sha256");
        return true;
    }

    /** Adds the JAR to the class path, and returns the agent's class uninitialised, or null after a refusal. */
    private Class<?> loadClass() throws IOException, ClassNotFoundException {
        File path = new File(agent.get("jar"));
        if (!path.canRead()) {
            refuse(path.exists() ? "JARUnreadable" : "JARMissing", "the JVM cannot read " + path);
            return null;
        }
        try (JarFile jar = new JarFile(path, false)) {
            Manifest manifest = jar.getManifest();
            Attributes attributes = manifest == null ? new Attributes() : manifest.getMainAttributes();
            String attribute = late ? "Agent-Class" : "Premain-Class";
            String className = attributes.getValue(attribute);
            if (className == null) {
                refuse(late ? "NoAgentClass" : "NoPremainClass", "the agent's JAR has no " + attribute);
                return null;
            }
            className = className.trim();
            String other;
            synchronized (DIGESTS) {
                other = DIGESTS.putIfAbsent(className, digest);
            }
            if (other != null && !other.equals(digest)) {
                refuse("AgentConflict", className + " came from a JAR with the digest " + other);
                return null;
            }
            addBootClassPath(attributes.getValue("Boot-Class-Path"), path);
            instrumentation.appendToSystemClassLoaderSearch(jar);
            // While the JAR is open, the class loader shares its index and need not build another.
            return Class.forName(className, false, ClassLoader.getSystemClassLoader());
        }
    }

    private void addBootClassPath(String entries, File jar) throws IOException {
        if (entries == null) {
            return;
        }
        boolean found = false;
        boolean sibling = false;
        for (String entry : entries.trim().split(" ")) {
            String path = entry.indexOf('%') < 0 ? entry : URI.create(entry).getPath();
            File file = path.startsWith("/") ? new File(path) : new File(jar.getCanonicalFile().getParentFile(), path);
            sibling |= path.endsWith(".jar") && path.indexOf('/') < 0;
            if (file.isFile()) {
                found = true;
                addToBoot(file);
            }
        }
        // Many agents list their own file name, which the copy does not have.
        if (sibling && !found) {
            addToBoot(jar);
        }
    }

    private void addToBoot(File file) throws IOException {
        try (JarFile jar = new JarFile(file, false)) {
            instrumentation.appendToBootstrapClassLoaderSearch(jar);
        }
    }

    private Method entry(Class<?> agentClass) throws NoSuchMethodException {
        String method = late ? "agentmain" : "premain";
        for (Class<?> c = agentClass; c != null; c = c.getSuperclass()) {
            for (Class<?>[] parameters : new Class<?>[][] {{String.class, Instrumentation.class}, {String.class}}) {
                try {
                    Method entry = c.getDeclaredMethod(method, parameters);
                    entry.setAccessible(true);
                    return entry;
                } catch (NoSuchMethodException e) {
                    // Another signature, or a superclass, may have it.
                }
            }
        }
        throw new NoSuchMethodException(agentClass.getName() + "." + method);
    }

    private String check() {
        String property = agent.get("checkProperty");
        return property != null && System.getProperty(property) != null ? Fields.field("check", "passed") : "";
    }

    /** Many agents finish starting in the background, and set their property only then. */
    private void watchProperty() throws InterruptedException {
        for (long waited = 0; agent.containsKey("checkProperty") && waited < CHECK_MILLIS; waited += POLL_MILLIS) {
            String passed = check();
            if (!passed.isEmpty()) {
                write(passed);
                return;
            }
            Thread.sleep(POLL_MILLIS);
        }
    }

    private void failOn(Throwable thrown, boolean ran) {
        Throwable t = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
        String detail = options.describe(t);
        if (ran) {
            fail("failed", "AgentThrew", (late ? "agentmain" : "premain") + " threw " + detail);
        } else {
            refuse(t instanceof UnsupportedClassVersionError ? "JavaTooOld" : "JARInvalid", "loading the agent's class gave " + detail);
        }
    }

    private boolean refuse(String code, String detail) {
        synchronized (ATTEMPTS) {
            ATTEMPTS.remove(name);
        }
        fail("refused", code, detail);
        return false;
    }

    private void fail(String state, String code, String detail) {
        Launcher.report("agent " + name + " did not start (" + code + "): " + detail);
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

    private synchronized boolean write(String fields) {
        history.append(fields);
        try {
            Fields.append(record, fields);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
