package dev.remora.launcher;

/** Checks the metaspace at start, where a buildpack may have sized it for the classes that it saw: the launcher's, not the agent's. */
final class Metaspace {
    private static final String OPTION = "-XX:MaxMetaspaceSize=";

    private Metaspace() {}

    static void require(long need) throws Refusal {
        String options = Proc.options().concat(" ");
        int from = options.lastIndexOf(OPTION) + OPTION.length();
        int to = from;
        while (from >= OPTION.length() && Character.isDigit(options.charAt(to))) {
            to++;
        }
        if (to == from || to - from > 12) {
            return;
        }
        long limit = Long.parseLong(options.substring(from, to)) << 10 * ("kmg".indexOf(Character.toLowerCase(options.charAt(to))) + 1);
        if (limit < need) {
            throw new Refusal("LowMemory", "the JVM's metaspace is limited to " + (limit >> 20) + " MiB, and the agent needs " + (need >> 20) + " MiB");
        }
    }
}
