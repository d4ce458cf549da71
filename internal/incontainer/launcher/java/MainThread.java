package dev.remora.launcher;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.List;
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
    static synchronized int exitStatus(List<Class<?>> appClasses) throws IOException {
        if (watched == null) {
            return UNKNOWN;
        }
        if (watched.threw) {
            return 1;
        }
        Class<?> main;
        try {
            main = Class.forName(Command.mainClass(), true, ClassLoader.getSystemClassLoader());
        } catch (ClassNotFoundException e) {
            return UNKNOWN;
        } catch (LinkageError e) {
            // The main class's initializer threw, which reaches no handler.
            return 1;
        }
        // Neither does what the constructor throws that an instance main method needs.
        if (!hasStaticMain(main)) {
            return UNKNOWN;
        }
        // An ended thread does not tell which handler it had, so the app's code has to.
        for (Class<?> loaded : appClasses) {
            if (mayReplaceHandler(loaded)) {
                return UNKNOWN;
            }
        }
        return 0;
    }

    private static boolean hasStaticMain(Class<?> main) {
        try {
            return Modifier.isStatic(main.getMethod("main", String[].class).getModifiers());
        } catch (NoSuchMethodException | LinkageError e) {
            return false;
        }
    }

    private static boolean mayReplaceHandler(Class<?> loaded) throws IOException {
        ConstantPool pool;
        try (InputStream in = loaded.getResourceAsStream("/" + loaded.getName().replace('.', '/') + ".class")) {
            if (in == null) {
                // Lambdas and proxies have no file, and are named with a dollar sign. Any other class's loader has been closed.
                return !loaded.getName().contains("$");
            }
            pool = new ConstantPool(Fields.bytes(in));
        }
        if (!pool.hasText("setUncaughtExceptionHandler")) {
            return false;
        }
        boolean makesThreads = Thread.class.isAssignableFrom(loaded) || ThreadFactory.class.isAssignableFrom(loaded);
        return !makesThreads || pool.hasText("currentThread");
    }
}
