package dev.remora.launcher;

import java.util.Map;

/** Finds out whether an agent would send its credentials to another server than theirs. */
final class Addresses {
    private static final String FIELD = "address:";

    private Addresses() {}

    /** Returns the name of a setting that points elsewhere, or null. The sources are all that the app and Remora set. */
    static String redirected(Map<String, String> agent, Map<?, ?>... sources) {
        for (Map.Entry<String, String> field : agent.entrySet()) {
            if (!field.getKey().startsWith(FIELD)) {
                continue;
            }
            String key = field.getKey().substring(FIELD.length());
            String ours = agent.get("property:".concat(key));
            // Agents read a name in any letter case, and with any separator.
            String variable = Options.variable(key);
            for (Map<?, ?> source : sources) {
                for (Map.Entry<?, ?> setting : source.entrySet()) {
                    String name = String.valueOf(setting.getKey());
                    String value = String.valueOf(setting.getValue()).trim();
                    // An empty value matters only where it hides ours, which leaves the agent's default.
                    if (Options.variable(name).equals(variable) && !isUnder(value, field.getValue()) && (ours != null || !value.isEmpty())) {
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
