package dev.remora.launcher;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The format of the files shared with the helper: names and values in UTF-8, each ended by a NUL. */
final class Fields {
    private Fields() {}

    /** Splits a file into one map for each "name" field. */
    static List<Map<String, String>> agents(File file) throws IOException {
        return agents(read(file));
    }

    static List<Map<String, String>> agents(String text) {
        String[] parts = text.split("\0", -1);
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

    /** Returns the values of the fields whose names begin with prefix. */
    static List<String> all(Map<String, String> agent, String prefix) {
        List<String> values = new ArrayList<>();
        for (Map.Entry<String, String> field : agent.entrySet()) {
            if (field.getKey().startsWith(prefix)) {
                values.add(field.getValue());
            }
        }
        return values;
    }

    /** Returns one field, or nothing if it has no value. */
    static String field(String name, String value) {
        return value == null ? "" : name + '\0' + value.replace('\0', ' ') + '\0';
    }

    static String read(File file) throws IOException {
        try (FileInputStream in = new FileInputStream(file)) {
            return new String(bytes(in), "UTF-8");
        }
    }

    static byte[] bytes(InputStream in) throws IOException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        byte[] buffer = new byte[4096];
        for (int n; (n = in.read(buffer)) > 0; ) {
            content.write(buffer, 0, n);
        }
        return content.toByteArray();
    }

    /** Makes a new file that only the JVM's user can read. */
    static OutputStream createPrivate(File file) throws IOException {
        Files.deleteIfExists(file.toPath());
        return Files.newOutputStream(Files.createFile(file.toPath(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))));
    }

    /** Appends in one write, so that concurrent writers do not mix. */
    static void append(File file, String text) throws IOException {
        try (FileOutputStream out = new FileOutputStream(file, true)) {
            out.write(text.getBytes("UTF-8"));
        }
    }
}
