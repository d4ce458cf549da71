package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.net.URISyntaxException;
import java.security.CodeSource;
import java.util.Arrays;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/** Finds another copy of an agent in this JVM. A class loader would run that one's classes in place of ours. */
final class Conflicts {
    private static final String OPTION = "-javaagent:";
    private static final String LAUNCHER = "/launcher.jar=";
    /** The digest of the JAR of each agent class that the launcher has added. */
    private static final Map<String, String> DIGESTS = new HashMap<>();

    private Conflicts() {}

    /** Takes the classes that start an agent for this JAR. Given an instrumentation, it also looks at the loaded ones. */
    static synchronized void claim(JarFile jar, String digest, Instrumentation loaded) throws IOException, Refusal {
        List<String> names = Arrays.asList(AgentJar.className(jar, "Premain-Class"), AgentJar.className(jar, "Agent-Class"));
        for (String name : names) {
            String other = DIGESTS.get(name);
            if (other != null && !other.equals(digest)) {
                throw conflict(name, "a JAR with the digest " + other);
            }
            if (other != null) {
                return;
            }
        }
        checkOptions(names);
        for (Class<?> c : loaded == null ? new Class<?>[0] : loaded.getAllLoadedClasses()) {
            if (names.contains(c.getName()) && (c.getClassLoader() == null || c.getClassLoader() == ClassLoader.getSystemClassLoader())) {
                throw conflict(c.getName(), "an earlier load");
            }
        }
        for (String name : names) {
            checkClassPath(name, new File(jar.getName()));
        }
        for (String name : names) {
            DIGESTS.put(name, name == null ? null : digest);
        }
    }

    /** Reports whether the option of an agent of the app's comes after the launcher's. */
    static boolean isFollowed() {
        boolean followed = false;
        for (String option : options()) {
            if (option.startsWith(OPTION)) {
                followed = !option.contains(LAUNCHER);
            }
        }
        return followed;
    }

    /** Refuses an agent that the app loads by an option of its own, even from the very same JAR. */
    private static void checkOptions(List<String> names) throws Refusal {
        for (String option : options()) {
            if (!option.startsWith(OPTION) || option.contains(LAUNCHER)) {
                continue;
            }
            try (JarFile other = new JarFile(option.substring(OPTION.length()).split("=", 2)[0], false)) {
                String name = AgentJar.className(other, "Premain-Class");
                if (name != null && names.contains(name)) {
                    throw conflict(name, "its own option " + OPTION + other.getName());
                }
            } catch (IOException e) {
                // What cannot be read is no agent.
            }
        }
    }

    /** Returns the JVM's options, or less where none can name another agent: asking the JVM loads hundreds of classes. */
    private static List<String> options() {
        String text = Proc.options();
        try {
            if (text.indexOf(OPTION) != text.lastIndexOf(OPTION) || text.contains(" @") || text.contains("-XX:VMOptionsFile")) {
                return ManagementFactory.getRuntimeMXBean().getInputArguments();
            }
        } catch (LinkageError e) {
            // This runtime lacks java.management.
        }
        return Arrays.asList(text.split(" "));
    }

    /** The very same JAR does no harm there, as when the app has it as a library. */
    private static void checkClassPath(String name, File ours) throws IOException, Refusal {
        if (name == null) {
            return;
        }
        try {
            // Looking for it as a resource would open each of the JDK's modules.
            CodeSource source = ClassLoader.getSystemClassLoader().loadClass(name).getProtectionDomain().getCodeSource();
            File other = source == null ? null : new File(source.getLocation().toURI());
            if (other == null || !other.isFile() || !sameEntries(other, ours)) {
                throw conflict(name, other == null ? "its boot class path" : other.getPath());
            }
        } catch (ClassNotFoundException e) {
            // There is no other.
        } catch (IllegalArgumentException | LinkageError | URISyntaxException e) {
            throw conflict(name, "its class path");
        }
    }

    /** Compares by checksum, since the app's heap may have no room for two JARs. */
    private static boolean sameEntries(File a, File b) throws IOException {
        try (JarFile one = new JarFile(a, false); JarFile other = new JarFile(b, false)) {
            for (Enumeration<JarEntry> entries = one.entries(); entries.hasMoreElements(); ) {
                JarEntry entry = entries.nextElement();
                JarEntry twin = other.getJarEntry(entry.getName());
                if (twin == null || twin.getCrc() != entry.getCrc()) {
                    return false;
                }
            }
            return one.size() == other.size();
        }
    }

    private static Refusal conflict(String name, String source) {
        return new Refusal("AgentConflict", "the JVM has " + name + " from " + source);
    }
}
