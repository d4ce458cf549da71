package dev.remora.launcher;

import java.io.File;
import java.io.IOException;

/** What /proc tells of one process or thread. */
final class Proc {
    /** Indexes into the fields of /proc/PID/stat that follow the name. */
    private static final int STATE = 0, PARENT = 1, START = 19;

    private static String options;

    final String pid;
    /** Is "0" for a process that was started from outside the container. */
    final String parent;
    /** Is in clock ticks since boot. */
    final long start;
    final boolean ended;

    private Proc(String line) {
        String[] fields = line.substring(line.lastIndexOf(')') + 2).split(" ", START + 2);
        pid = line.substring(0, line.indexOf(' '));
        parent = fields[PARENT];
        start = Long.parseLong(fields[START]);
        ended = fields[STATE].equals("Z");
    }

    /** Takes a PID, "self" or "thread-self". Returns null if there is no such process. */
    static Proc of(String pid) {
        try {
            return new Proc(Fields.read(new File("/proc/" + pid + "/stat")));
        } catch (IOException | IndexOutOfBoundsException | NumberFormatException e) {
            return null;
        }
    }

    /** Names the process in a way that no later one shares. */
    String key() {
        return pid + '-' + start;
    }

    /** Reports whether the process that a key names still runs. */
    static boolean isAlive(String key) {
        Proc process = key.indexOf('-') > 0 ? of(key.substring(0, key.indexOf('-'))) : null;
        return process != null && process.key().equals(key) && !process.ended;
    }

    boolean descendsFrom(String key) {
        for (Proc p = of(parent); p != null; p = of(p.parent)) {
            if (p.key().equals(key)) {
                return true;
            }
        }
        return false;
    }

    /** Returns the ancestor that has no parent, which may be this process. */
    Proc first() {
        Proc above = of(parent);
        return above == null ? this : above.first();
    }

    /** Returns this JVM's command line and the variables that it took options from, as one text. */
    static synchronized String options() {
        if (options == null) {
            options = readOptions();
        }
        return options;
    }

    private static String readOptions() {
        String text = System.getenv("JAVA_TOOL_OPTIONS") + ' ' + System.getenv("JDK_JAVA_OPTIONS") + ' ';
        try {
            text = text.concat(Fields.read(new File("/proc/self/cmdline")).replace('\0', ' '));
        } catch (IOException e) {
            // The variables are all that is known.
        }
        return text + ' ' + System.getenv("_JAVA_OPTIONS");
    }
}
