package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Method;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/** Does with an agent's JAR what the JVM does for -javaagent. */
final class AgentJar {
    /** Where each digest was first put on the class path. An agent that is called again still gets its classes from there. */
    private static final Properties PLACES = new Properties();

    private final Map<String, String> agent;
    private final Instrumentation instrumentation;
    /** The JARs that were added to the boot class path. */
    private final List<File> boot = new ArrayList<>();
    private File path;
    private String digest;

    AgentJar(Map<String, String> agent, Instrumentation instrumentation) {
        this.agent = agent;
        this.instrumentation = instrumentation;
        this.path = new File(agent.get("jar"));
        this.digest = agent.get("sha256");
    }

    String digest() {
        return digest;
    }

    /** Checks what the helper noted when it copied and hashed the agent, if it was to do so. */
    void readReceipt() throws IOException, Refusal {
        if (!agent.containsKey("receipt")) {
            return;
        }
        File file = new File(agent.get("receipt"));
        if (!file.exists()) {
            throw new Refusal("JARMissing", path + " was not copied");
        }
        Map<String, String> receipt = Fields.agents(file).get(0);
        if (receipt.containsKey("code")) {
            throw new Refusal(receipt.get("code"), receipt.get("detail"));
        }
        if (digest != null && !digest.equals(receipt.get("sha256"))) {
            throw new Refusal("JARDigestMismatch", "the JAR has the digest " + receipt.get("sha256") + ", not " + digest);
        }
        digest = receipt.get("sha256");
        path = new File(agent.get("dir"), receipt.get("file"));
    }

    /** Returns the class that an attribute of the manifest names, or null. */
    static String className(JarFile jar, String attribute) throws IOException {
        Manifest manifest = jar.getManifest();
        String value = (manifest == null ? new Attributes() : manifest.getMainAttributes()).getValue(attribute);
        return value == null ? null : value.trim();
    }

    /** Adds the JAR to the class path, and returns the method that starts the agent. Its class is not initialised. */
    Method load(boolean late, ExitGuard guard) throws IOException, ReflectiveOperationException, Refusal {
        if (!path.canRead()) {
            throw new Refusal(path.exists() ? "JARUnreadable" : "JARMissing", "the JVM cannot read " + path);
        }
        try (JarFile jar = new JarFile(path, false)) {
            String attribute = late ? "Agent-Class" : "Premain-Class";
            String name = className(jar, attribute);
            if (name == null) {
                throw new Refusal(late ? "NoAgentClass" : "NoPremainClass", "the agent's JAR has no " + attribute);
            }
            Conflicts.claim(jar, digest, late ? instrumentation : null);
            addBootClassPath(jar.getManifest().getMainAttributes().getValue("Boot-Class-Path"));
            instrumentation.appendToSystemClassLoaderSearch(jar);
            String place = agent.containsKey("inPlace") ? path.getPath() : agent.get("dir").concat("/");
            Object first = digest == null ? null : PLACES.putIfAbsent(digest, place);
            guard.install(first == null ? place : (String) first, boot);
            // While the JAR is open, the class loader shares its index and need not build another.
            return entry(Class.forName(name, false, ClassLoader.getSystemClassLoader()), late ? "agentmain" : "premain");
        }
    }

    private void addBootClassPath(String entries) throws IOException {
        if (entries == null) {
            return;
        }
        boolean sibling = false;
        for (String entry : entries.trim().split(" ")) {
            String name = entry.indexOf('%') < 0 ? entry : URI.create(entry).getPath();
            File file = name.startsWith("/") ? new File(name) : new File(path.getCanonicalFile().getParentFile(), name);
            sibling |= name.endsWith(".jar") && name.indexOf('/') < 0;
            if (file.isFile()) {
                addToBoot(file);
            }
        }
        // Many agents list their own file name, which a carrier of one JAR does not keep.
        if (sibling && boot.isEmpty()) {
            addToBoot(path);
        }
    }

    private void addToBoot(File file) throws IOException {
        try (JarFile jar = new JarFile(file, false)) {
            instrumentation.appendToBootstrapClassLoaderSearch(jar);
            boot.add(file);
        }
    }

    private static Method entry(Class<?> agentClass, String method) throws NoSuchMethodException {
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
}
