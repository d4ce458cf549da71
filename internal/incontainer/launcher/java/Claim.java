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
 * its start time, so a restarted container's JVM is a new one. An agent with no port also goes to the holder's
 * children, and to every JVM of a main class that was named.
 */
final class Claim implements Runnable {
    private static final long SUCCESSION_MILLIS = 120_000;
    private static final long POLL_MILLIS = 250;
    private final String home;
    private final Map<String, String> agent;
    private final Instrumentation instrumentation;
    private final File records;
    private String self = "unknown";
    private String holder;

    Claim(String home, Map<String, String> agent, Instrumentation instrumentation) {
        this.home = home;
        this.agent = agent;
        this.instrumentation = instrumentation;
        this.records = new File(agent.get("records"));
    }

    void loadIfFirst(long patience) throws InterruptedException {
        Proc process = Proc.of("self");
        if (process != null) {
            self = process.key();
            if (isVisitor(process)) {
                return;
            }
        }
        if (process == null || take() || shares(process)) {
            new Load(agent, new File(records, self), instrumentation, false).once(patience);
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

    private boolean shares(Proc process) {
        return Load.isOff(agent) || (!agent.containsKey("listens") && (agent.containsKey("mainClass") || process.descendsFrom(holder)));
    }

    private boolean take() {
        File claims = new File(records, "claims");
        try {
            boolean used = claims.exists();
            holder = used ? holder(claims) : null;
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
            if (key.equals(self) || Proc.isAlive(key)) {
                return key;
            }
        }
        return null;
    }

    private void forgetTheDead(File claims) throws IOException {
        File[] files = records.listFiles();
        for (int i = 0; files != null && i < files.length; i++) {
            if (!files[i].equals(claims) && !Proc.isAlive(files[i].getName().replace(".properties", ""))) {
                files[i].delete();
            }
        }
        File next = new File(records, "claims.next");
        Fields.append(next, self.concat("\n"));
        next.setWritable(true, false);
        next.renameTo(claims);
    }

    /**
     * Reports whether this JVM came from an exec into the container, such as a probe. Its line of ancestors then
     * ends at a process with no parent, and so does an older line that has the same option: the container's own.
     */
    private boolean isVisitor(Proc process) {
        Proc first = process.first();
        if (first.pid.equals("1") || !first.parent.equals("0")) {
            return false;
        }
        String[] pids = new File("/proc").list();
        for (int i = 0; pids != null && i < pids.length; i++) {
            Proc other = Character.isDigit(pids[i].charAt(0)) ? Proc.of(pids[i]) : null;
            if (other != null && other.parent.equals("0") && other.start < first.start && hasOption(pids[i])) {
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
}
