package probe;

import java.lang.instrument.Instrumentation;
import java.net.InetAddress;
import java.net.ServerSocket;

/** Tells through system properties how it was loaded, and misbehaves on request. */
public class Agent {
    private static ServerSocket server;

    public static void premain(String args, Instrumentation instrumentation) throws Exception {
        start("premain", args, instrumentation);
    }

    public static void agentmain(String args, Instrumentation instrumentation) throws Exception {
        start("agentmain", args, instrumentation);
    }

    private static void start(String way, String given, Instrumentation instrumentation) throws Exception {
        String args = String.valueOf(given);
        System.setProperty("probe.loads", String.valueOf(Integer.getInteger("probe.loads", 0) + 1));
        System.setProperty("probe.way", way);
        System.setProperty("probe.args", args);
        System.setProperty("probe.retransform", String.valueOf(instrumentation.isRetransformClassesSupported()));
        System.setProperty("probe.boot", String.valueOf(Agent.class.getClassLoader() == null));
        if (args.startsWith("throw")) {
            throw new IllegalStateException("told to " + args);
        } else if (args.startsWith("hang")) {
            Thread.sleep(Long.MAX_VALUE);
        } else if (args.startsWith("sleep:")) {
            Thread.sleep(Long.parseLong(args.substring(6)));
        } else if (args.startsWith("exit")) {
            System.err.println("giving up");
            System.exit(3);
        } else if (args.startsWith("halt")) {
            // The launcher stops only a direct call.
            Runtime.class.getMethod("halt", int.class).invoke(Runtime.getRuntime(), 3);
        } else if (args.startsWith("listen:")) {
            server = new ServerSocket(Integer.parseInt(args.substring(7)), 1, InetAddress.getLoopbackAddress());
        }
    }
}
