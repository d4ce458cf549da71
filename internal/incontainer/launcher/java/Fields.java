package dev.remora.launcher;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The format of the files shared with the helper: names and values in UTF-8, each ended by a NUL. */
final class Fields {
    private Fields() {}

    /** Splits a file into one map for each "name" field. */
    static List<Map<String, String>> agents(File file) throws IOException {
        String[] parts = read(file).split("\0", -1);
        List<Map<String, String>> agents = new ArrayList<>();
        Map<String, String> agent = null;
        for (int i = 0; i + 2 < parts.length; i += 2) {
            if (agent == null || parts[i].equals("name")) {
                agent = new LinkedHashMap<>();
                agents.add(agent);
            }
            agent.put(parts[i], parts[i + 1]);
        }
        return agents;
    }

    /** Returns one field, or nothing if it has no value. */
    static String field(String name, String value) {
        return value == null ? "" : name + '\0' + value.replace('\0', ' ') + '\0';
    }

    static String read(File file) throws IOException {
        try (FileInputStream in = new FileInputStream(file)) {
            ByteArrayOutputStream content = new ByteArrayOutputStream();
            byte[] buffer = new byte[4096];
            for (int n; (n = in.read(buffer)) > 0; ) {
                content.write(buffer, 0, n);
            }
            return content.toString("UTF-8");
        }
    }

    /** Appends in one write, so that concurrent writers do not mix. */
    static void append(File file, String text) throws IOException {
        try (FileOutputStream out = new FileOutputStream(file, true)) {
            out.write(text.getBytes("UTF-8"));
        }
    }
}
