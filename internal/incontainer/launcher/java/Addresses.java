package dev.remora.launcher;

import java.util.Map;

/** Finds out whether an agent would send its credentials to another server than theirs. */
final class Addresses {
    private static final String FIELD = "address:";

    private Addresses() {}

    /** Returns the name of a setting that points elsewhere, or null. The sources are what the app set, and last what Remora did. */
    static String redirected(Map<String, String> agent, Map<?, ?>... sources) {
        for (Map.Entry<String, String> field : agent.entrySet()) {
            if (!field.getKey().startsWith(FIELD)) {
                continue;
            }
            String key = field.getKey().substring(FIELD.length());
            // Agents read a name in any letter case, and with any separator.
            String variable = Options.variable(key);
            for (Map<?, ?> source : sources) {
                for (Map.Entry<?, ?> setting : source.entrySet()) {
                    String name = String.valueOf(setting.getKey());
                    String value = String.valueOf(setting.getValue()).trim();
                    // Our system property takes the place of an empty value, unless that is the workload's own.
                    boolean unset = value.isEmpty() && (source != sources[sources.length - 1] || field.getValue().isEmpty());
                    if (Options.variable(name).equals(variable) && !isUnder(value, field.getValue()) && !unset) {
                        return name;
                    }
                }
            }
        }
        return null;
    }

    private static boolean isUnder(String url, String server) {
        return !server.isEmpty() && url.concat("/").startsWith(server.endsWith("/") ? server : server.concat("/"));
    }
}
