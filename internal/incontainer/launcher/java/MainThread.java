package dev.remora.launcher;

import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import java.util.Collections;
import java.util.concurrent.ThreadFactory;

/** Notes whether the app's main method throws, which decides the status that the java command exits with. */
final class MainThread implements Thread.UncaughtExceptionHandler {
    static final int UNKNOWN = -1;

    private static MainThread watched;

    private final Thread.UncaughtExceptionHandler next;
    private volatile boolean threw;

    private MainThread(Thread.UncaughtExceptionHandler next) {
        this.next = next;
    }

    /** Puts a handler before that of the main thread, if that thread still runs. */
    static synchronized void watch() {
        if (watched != null || !Command.isJava()) {
            return;
        }
        for (Thread thread : Threads.named(Collections.singletonList("main"))) {
            Thread.UncaughtExceptionHandler handler = thread.getUncaughtExceptionHandler();
            // Once main has ended, a thread of that name is some other.
            if (thread.getName().equals("main") && handler != null && isFirst(thread)) {
                watched = new MainThread(handler);
                thread.setUncaughtExceptionHandler(watched);
            }
        }
    }

    private static boolean isFirst(Thread thread) {
        for (Thread handler : Threads.named(Collections.singletonList("Reference Handler"))) {
            return thread.getId() < handler.getId();
        }
        return false;
    }

    @Override
    public void uncaughtException(Thread thread, Throwable thrown) {
        threw = true;
        next.uncaughtException(thread, thrown);
    }

    /** Returns the status of an app whose main thread has ended: 0, 1 or UNKNOWN. It must never call a failure a success. */
    static synchronized int exitStatus(Instrumentation instrumentation, ExitGuard agent) throws IOException {
        if (watched == null) {
            return UNKNOWN;
        }
        if (watched.threw) {
            return 1;
        }
        try {
            Class.forName(Command.mainClass(), true, ClassLoader.getSystemClassLoader());
        } catch (ClassNotFoundException e) {
            return UNKNOWN;
        } catch (LinkageError e) {
            // The main class's initializer threw, which reaches no handler.
            return 1;
        }
        // An ended thread does not tell which handler it had, so the app's code has to.
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (isOfApp(loaded, agent) && mayReplaceHandler(loaded)) {
                return UNKNOWN;
            }
        }
        return 0;
    }

    private static boolean isOfApp(Class<?> loaded, ExitGuard agent) {
        ClassLoader loader = loaded.getClassLoader();
        if (loader == null || loaded.isArray() || loaded.getProtectionDomain() == MainThread.class.getProtectionDomain()) {
            return false;
        }
        return !agent.covers(loader, loaded.getProtectionDomain());
    }

    private static boolean mayReplaceHandler(Class<?> loaded) throws IOException {
        ConstantPool pool;
        try (InputStream in = loaded.getResourceAsStream("/" + loaded.getName().replace('.', '/') + ".class")) {
            if (in == null) {
                // The class was generated, as a proxy is.
                return false;
            }
            pool = new ConstantPool(Fields.bytes(in));
        }
        if (!pool.calls("setUncaughtExceptionHandler")) {
            return false;
        }
        boolean makesThreads = Thread.class.isAssignableFrom(loaded) || ThreadFactory.class.isAssignableFrom(loaded);
        return !makesThreads || pool.calls("currentThread");
    }
}
