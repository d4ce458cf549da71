package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.util.Map;

/**
 * Decides which of a container's JVMs gets an agent at start. They all inherit the option, but the agent's port
 * can serve only one.
 *
 * <p>Each JVM that wants the agent appends its key to a file, and the first living one has it. A key is a PID with
 * its start time, so a restarted container's JVM is a new one.
 */
final class Claim implements Runnable {
    private static final long SUCCESSION_MILLIS = 120_000;
    private static final long POLL_MILLIS = 250;
    /** Indexes into the fields of /proc/PID/stat that follow the name. */
    private static final int STATE = 0, PARENT = 1, START = 19;

    private final String home;
    private final Map<String, String> agent;
    private final Instrumentation instrumentation;
    private final File records;
    private String self = "unknown";

    Claim(String home, Map<String, String> agent, Instrumentation instrumentation) {
        this.home = home;
        this.agent = agent;
        this.instrumentation = instrumentation;
        this.records = new File(agent.get("records"));
    }

    void loadIfFirst() throws InterruptedException {
        String[] stat = stat("self");
        if (stat != null) {
            String pid = stat[stat.length - 1];
            self = pid + '-' + stat[START];
            if (isVisitor(pid, stat)) {
                return;
            }
        }
        if (stat == null || take()) {
            new Load(agent, new File(records, self), instrumentation, false).once(Long.MAX_VALUE);
            return;
        }
        Thread successor = new Thread(this, "remora-successor");
        successor.setDaemon(true);
        successor.start();
    }

    /** Takes over if the holder ends soon, as a JVM does that an entry script started in the background. */
    @Override
    public void run() {
        try {
            for (long waited = 0; waited < SUCCESSION_MILLIS; waited += POLL_MILLIS) {
                Thread.sleep(POLL_MILLIS);
                if (take()) {
                    new Load(agent, new File(records, self), instrumentation, true).once(0);
                    return;
                }
            }
        } catch (Throwable t) {
            // The app interrupted a thread that it does not know. It can still get the agent live.
        }
    }

    private boolean take() {
        File claims = new File(records, "claims");
        try {
            boolean used = claims.exists();
            String holder = used ? holder(claims) : null;
            if (holder != null) {
                return holder.equals(self);
            }
            Fields.append(claims, self.concat("\n"));
            holder = holder(claims);
            if (holder != null && !holder.equals(self)) {
                return false;
            }
            if (used) {
                forgetTheDead(claims);
            }
        } catch (IOException e) {
            // On a full or read-only volume, two agents are the smaller risk than none.
        }
        return true;
    }

    private String holder(File claims) throws IOException {
        for (String key : Fields.read(claims).split("\n")) {
            if (key.equals(self) || isAlive(key)) {
                return key;
            }
        }
        return null;
    }

    private void forgetTheDead(File claims) throws IOException {
        File[] files = records.listFiles();
        for (int i = 0; files != null && i < files.length; i++) {
            if (!files[i].equals(claims)) {
                files[i].delete();
            }
        }
        File next = new File(records, "claims.next");
        Fields.append(next, self.concat("\n"));
        next.setWritable(true, false);
        next.renameTo(claims);
    }

    private static boolean isAlive(String key) {
        String[] parts = key.split("-");
        String[] stat = parts.length == 2 ? stat(parts[0]) : null;
        return stat != null && stat[START].equals(parts[1]) && !stat[STATE].equals("Z");
    }

    /**
     * Reports whether this JVM came from an exec into the container, such as a probe. Its line of ancestors then
     * ends at a process with no parent, and so does an older line that has the same option: the container's own.
     */
    private boolean isVisitor(String pid, String[] stat) {
        while (stat != null && !stat[PARENT].equals("0") && !stat[PARENT].equals("1")) {
            pid = stat[PARENT];
            stat = stat(pid);
        }
        if (stat == null || pid.equals("1") || stat[PARENT].equals("1")) {
            return false;
        }
        String[] pids = new File("/proc").list();
        for (int i = 0; pids != null && i < pids.length; i++) {
            String[] other = Character.isDigit(pids[i].charAt(0)) ? stat(pids[i]) : null;
            if (other != null && other[PARENT].equals("0")
                    && Long.parseLong(other[START]) < Long.parseLong(stat[START]) && hasOption(pids[i])) {
                return true;
            }
        }
        return false;
    }

    private boolean hasOption(String pid) {
        try {
            String environment = Fields.read(new File("/proc/" + pid + "/environ"));
            return environment.replace('\0', ' ').contains("=" + home + " ");
        } catch (IOException e) {
            return false;
        }
    }

    /** Returns the first fields that follow the process's name, then its PID; or null if there is no such process. */
    private static String[] stat(String pid) {
        try {
            String line = Fields.read(new File("/proc/" + pid + "/stat"));
            String[] fields = line.substring(line.lastIndexOf(')') + 2).split(" ", START + 2);
            fields[START + 1] = line.substring(0, line.indexOf(' '));
            return fields;
        } catch (IOException | IndexOutOfBoundsException e) {
            return null;
        }
    }
}
