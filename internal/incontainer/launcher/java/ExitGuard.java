package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.security.ProtectionDomain;
import java.util.List;
import java.util.jar.JarFile;

/**
 * Keeps an agent that is starting from ending the app. In the agent's classes, it points System.exit, Runtime.exit and
 * Runtime.halt at this class.
 *
 * <p>A class whose loader cannot see this one gets a NoClassDefFoundError there, which also keeps the JVM alive.
 */
public final class ExitGuard implements ClassFileTransformer {
    static final String NAME = ExitGuard.class.getName().replace('.', '/');

    private final Instrumentation instrumentation;
    private String tree;
    private List<File> boot;
    private volatile boolean agentRanApp;

    ExitGuard(Instrumentation instrumentation) {
        this.instrumentation = instrumentation;
    }

    /** Stands in for System.exit. */
    public static void exit(int status) {
        stopIfStarting("System.exit(" + status + ")");
        System.exit(status);
    }

    /** Stands in for Runtime.exit. */
    public static void exit(Runtime runtime, int status) {
        stopIfStarting("Runtime.exit(" + status + ")");
        runtime.exit(status);
    }

    /** Stands in for Runtime.halt. */
    public static void halt(Runtime runtime, int status) {
        stopIfStarting("Runtime.halt(" + status + ")");
        runtime.halt(status);
    }

    /** Throws on the threads of an agent that is starting or has failed. */
    private static void stopIfStarting(String call) {
        Watch watch = Watch.current();
        if (watch != null && watch.stopsExit(call)) {
            throw new Error("Remora stopped an agent's " + call);
        }
    }

    /** Covers the classes that are loaded from now on: those whose location has this path in it, and those of these boot JARs. */
    void install(String tree, List<File> boot) {
        this.tree = tree;
        this.boot = boot;
        // A class that a transformer is the first to use could be the one that is being loaded.
        ExitCalls.redirect(new byte[ConstantPool.START]);
        Watch.current();
        instrumentation.addTransformer(this);
    }

    /** Spares the app's further classes the call. */
    void remove() {
        instrumentation.removeTransformer(this);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        if (redefined != null || name == null || (loader == null && boot.isEmpty())) {
            return null;
        }
        if (loader != null) {
            if (Watch.current() != null && isOfApp(loader, domain)) {
                agentRanApp = true;
            }
            return covers(loader, domain) ? ExitCalls.redirect(bytes) : null;
        }
        byte[] changed = ExitCalls.redirect(bytes);
        return changed != null && inBootJar(name) ? changed : null;
    }

    /** Reports whether a class of the app's was loaded on an agent's thread, while this agent was starting. */
    boolean agentRanApp() {
        return agentRanApp;
    }

    /** Reports whether a class was loaded from a file, and is neither the JDK's, the launcher's nor this agent's. */
    boolean isOfApp(ClassLoader loader, ProtectionDomain domain) {
        if (loader == null || loader == ClassLoader.getSystemClassLoader().getParent() || domain == ExitGuard.class.getProtectionDomain()) {
            return false;
        }
        URL location = locationOf(domain);
        if (location == null || covers(loader, domain)) {
            return false;
        }
        // An app's own modules may be linked into the runtime too.
        return !location.getProtocol().equals("jrt") || !location.getPath().startsWith("/jdk.");
    }

    private boolean covers(ClassLoader loader, ProtectionDomain domain) {
        return inTree(domain) || inTree(loader.getClass().getProtectionDomain());
    }

    private boolean inTree(ProtectionDomain domain) {
        URL location = locationOf(domain);
        return location != null && location.getPath().replace("%20", " ").contains(tree);
    }

    private static URL locationOf(ProtectionDomain domain) {
        return domain == null || domain.getCodeSource() == null ? null : domain.getCodeSource().getLocation();
    }

    private boolean inBootJar(String name) {
        for (File file : boot) {
            try (JarFile jar = new JarFile(file, false)) {
                if (jar.getEntry(name.concat(".class")) != null) {
                    return true;
                }
            } catch (IOException e) {
                // The class is not from a JAR that cannot be read.
            }
        }
        return false;
    }
}
