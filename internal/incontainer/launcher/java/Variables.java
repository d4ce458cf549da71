package dev.remora.launcher;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** The settings of a pod with image volumes. No init container has run there, so they come in a variable, and the pod's facts in others. */
final class Variables {
    static final String AGENTS = "REMORA_AGENTS";
    private static final String SECRET = "${secret:";

    private Variables() {}

    /** Returns the agents, after making their directories. */
    static List<Map<String, String>> agents(String escaped) throws IOException {
        String ip = fact("POD_IP");
        String[] facts = {
            "${pod.name}", fact("POD_NAME"), "${pod.uid}", fact("POD_UID"), "${pod.ip}", ip, "${pod.ipv4}", ip.indexOf(':') < 0 ? ip : "",
            "${pod.host}", host(ip), "${pod.dashedIP}", ip.replace('.', '-').replace(':', '-'),
            "${node.name}", fact("NODE_NAME"), "${node.host}", host(fact("NODE_IP")),
        };
        List<Map<String, String>> agents = Fields.agents(unescape(escaped));
        for (Map<String, String> agent : agents) {
            for (Map.Entry<String, String> field : agent.entrySet()) {
                field.setValue(expand(field.getValue(), facts));
            }
            share(new File(agent.get("records")));
            share(new File(agent.get("work")));
        }
        return agents;
    }

    private static String fact(String name) {
        String value = System.getenv("REMORA_".concat(name));
        return value == null ? "" : value;
    }

    private static String host(String ip) {
        return ip.indexOf(':') < 0 ? ip : "[".concat(ip).concat("]");
    }

    private static String unescape(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(text.length());
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) == '%') {
                bytes.write(Integer.parseInt(text.substring(i + 1, i + 3), 16));
                i += 2;
            } else {
                bytes.write(text.charAt(i));
            }
        }
        return bytes.toString("UTF-8");
    }

    private static String expand(String text, String[] facts) {
        if (!text.contains("${")) {
            return text;
        }
        String expanded = text;
        for (int i = 0; i < facts.length; i += 2) {
            // String.replace compiles a regular expression on Java 8.
            for (int at = 0; (at = expanded.indexOf(facts[i], at)) >= 0; at += facts[i + 1].length()) {
                expanded = expanded.substring(0, at).concat(facts[i + 1]).concat(expanded.substring(at + facts[i].length()));
            }
        }
        // A pod's name must not complete a secret's placeholder that admission did not see.
        return secrets(expanded) > secrets(text) ? text : expanded;
    }

    private static int secrets(String text) {
        int count = 0;
        for (int at = 0; (at = text.indexOf(SECRET, at)) >= 0; at++) {
            count++;
        }
        return count;
    }

    /** Makes a directory and its missing parents writable by all, since a container's JVMs may each have another user. */
    private static void share(File dir) {
        if (!dir.exists()) {
            share(dir.getParentFile());
            dir.mkdir();
            dir.setReadable(true, false);
            dir.setWritable(true, false);
            dir.setExecutable(true, false);
        }
    }
}
