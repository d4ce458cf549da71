package peers;

import java.net.URI;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Calls its server over and over, and is called back each time. It reports in system properties. */
public final class Agent {
    private static final String PASSWORD = Long.toHexString(new Random().nextLong());
    private static final long PAUSE_MS = 500;

    private Agent() {}

    public static void premain(String args) throws Exception {
        agentmain(args);
    }

    public static void agentmain(String args) throws Exception {
        for (String counter : new String[] {"calls", "refused", "failed"}) {
            System.setProperty("peers." + counter, "0");
        }
        System.setProperty("peers.error", "none");
        System.setProperty("peers.serials", "none");
        if (args == null || args.isEmpty()) {
            startAsCryostat();
        } else {
            startAsCustom("remora." + args + ".");
        }
    }

    private static void startAsCustom(String prefix) throws Exception {
        Identity identity = new Identity(
                path(prefix + "cert-file"), path(prefix + "key-file"), Collections.singletonList(path(prefix + "ca-file")), true);
        String callback = setting(prefix + "callback-url");
        Wire.serve(identity, new URI(callback).getPort(), true, line -> "welcome");
        Wire.background(() -> callForever(identity, setting(prefix + "server-url"), callback));
    }

    private static void startAsCryostat() throws Exception {
        String client = "cryostat.agent.webclient.tls.";
        String web = "cryostat.agent.webserver.";
        List<Path> cas = new ArrayList<>();
        for (int i = 0; System.getProperty(client + "truststore.cert[" + i + "].path") != null; i++) {
            cas.add(path(client + "truststore.cert[" + i + "].path"));
        }
        Identity calling = new Identity(path(client + "client-auth.cert.path"), path(client + "client-auth.key.path"), cas, false);
        Identity called = new Identity(path(web + "tls.cert.file"), path(web + "tls.key.path"), cas, false);
        Wire.serve(called, Integer.parseInt(setting(web + "port")), false, line -> line.equals(PASSWORD) ? "welcome" : "wrong password");
        Wire.background(() -> callForever(calling, setting("cryostat.agent.baseuri"), setting("cryostat.agent.callback")));
    }

    private static void callForever(Identity identity, String server, String callback) {
        while (true) {
            String answer;
            try {
                answer = Wire.call(identity, server, callback + " " + PASSWORD);
            } catch (Exception e) {
                answer = Wire.describe(e);
            }
            record(answer);
            try {
                Thread.sleep(PAUSE_MS);
            } catch (InterruptedException e) {
                return;
            }
        }
    }

    /** A good answer is "SERVER_SERIAL AGENT_SERIAL welcome". */
    private static void record(String answer) {
        if (answer.endsWith(" welcome")) {
            String[] words = answer.split(" ");
            System.setProperty("peers.serials", words[1] + " " + words[0]);
            count("peers.calls");
            return;
        }
        System.out.println(answer);
        System.setProperty("peers.error", answer);
        if (answer.contains("refused: javax")) {
            count("peers.refused");
        }
        if (Integer.getInteger("peers.calls") > 0) {
            count("peers.failed");
        }
    }

    private static void count(String property) {
        System.setProperty(property, String.valueOf(Integer.getInteger(property) + 1));
    }

    private static Path path(String property) {
        return Paths.get(setting(property));
    }

    private static String setting(String property) {
        String value = System.getProperty(property);
        if (value == null) {
            throw new IllegalStateException(property + " is not set");
        }
        return value;
    }
}
