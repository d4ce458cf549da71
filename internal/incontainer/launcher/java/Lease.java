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
    /** A file lock loads dozens of classes, which on a small CPU would hold up the answer to the helper. */
    private static final long LOCK_DELAY_MILLIS = 50;

    /** Closing the file, even by garbage collection, would release the lock. */
    private static RandomAccessFile held;

    private final File dir;

    private Lease(File dir) {
        this.dir = dir;
    }

    static synchronized void keep(String path) {
        try {
            if (held == null) {
                File lock = new File(path);
                held = new RandomAccessFile(lock, "rw");
                Runtime.getRuntime().addShutdownHook(new Thread(new Lease(lock.getParentFile()), "remora-cleanup"));
                Thread.sleep(LOCK_DELAY_MILLIS);
                held.getChannel().tryLock(JVM_BYTE, 1, false);
            }
        } catch (Throwable t) {
            // At worst a directory stays in /tmp.
        }
    }

    /** Runs at exit. The deletions come after every shutdown hook, so agents keep their files to the end. */
    @Override
    public void run() {
        try {
            deleteOnExit(dir);
        } catch (Throwable t) {
            // The next helper sweeps what is left.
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
