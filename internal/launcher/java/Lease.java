package dev.remora.launcher;

import java.io.File;
import java.io.RandomAccessFile;
import java.nio.file.Files;

/**
 * Ties the directory of a live attach to this JVM's life. Its JARs are on the class path, so it must stay until
 * then. A normal exit deletes it. After a kill, the released lock tells the next helper that it may.
 */
final class Lease implements Runnable {
    /** The helper locks byte 0 for the length of a session. */
    private static final long JVM_BYTE = 1;

    /** Closing the file, even by garbage collection, would release the lock. */
    private static RandomAccessFile held;

    private final File lock;
    private final boolean exiting;

    private Lease(File lock, boolean exiting) {
        this.lock = lock;
        this.exiting = exiting;
    }

    /** Takes the lease in the background, since file locks need many classes. */
    static void keep(String lock) {
        Thread thread = new Thread(new Lease(new File(lock), false), "remora-lease");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void run() {
        try {
            if (exiting) {
                // These deletions come after every shutdown hook, so agents keep their files to the end.
                deleteOnExit(lock.getParentFile());
            } else {
                take(lock);
            }
        } catch (Throwable t) {
            // At worst a directory stays in /tmp.
        }
    }

    private static synchronized void take(File lock) throws Exception {
        if (held == null) {
            held = new RandomAccessFile(lock, "rw");
            Runtime.getRuntime().addShutdownHook(new Thread(new Lease(lock, true), "remora-cleanup"));
            held.getChannel().tryLock(JVM_BYTE, 1, false);
        }
    }

    private static void deleteOnExit(File file) {
        file.deleteOnExit();
        File[] children = Files.isSymbolicLink(file.toPath()) ? null : file.listFiles();
        for (int i = 0; children != null && i < children.length; i++) {
            deleteOnExit(children[i]);
        }
    }
}
