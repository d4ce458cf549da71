package dev.remora.launcher;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Map;
import java.util.Properties;

/**
 * The properties file of an agent that can read one. Secrets go there, since JMX and many logs show system properties.
 * An agent reads only one, so ours repeats the file that was named before.
 */
final class ConfigFile {
    private final String property;
    private final String arg;
    private final String prefix;
    private final Properties secrets = new Properties();
    private byte[] named = new byte[0];
    private String otherArgs = "";

    ConfigFile(Map<String, String> agent) {
        property = agent.get("configProperty");
        arg = agent.get("configArg");
        prefix = agent.getOrDefault("configPrefix", "");
    }

    /** The system property that names the file, or null. */
    String property() {
        return property;
    }

    /** Returns the settings of the app's own file, as system properties. Like the agent, it passes over one that cannot be read. */
    Properties readApps(String path) {
        Properties settings = new Properties();
        try {
            byte[] content = Files.readAllBytes(new File(path.startsWith("~") ? System.getProperty("user.home") + path.substring(1) : path).toPath());
            Properties file = new Properties();
            file.load(new InputStreamReader(new ByteArrayInputStream(content), "UTF-8"));
            for (String key : file.stringPropertyNames()) {
                settings.setProperty(prefix.concat(key), file.getProperty(key));
            }
            named = content;
        } catch (IOException | IllegalArgumentException e) {
            settings.clear();
        }
        return settings;
    }

    /** Takes a property that holds a secret, if the agent looks for it in the file. */
    boolean take(String key, String value) {
        if ((property == null && arg == null) || !key.startsWith(prefix)) {
            return false;
        }
        secrets.setProperty(key.substring(prefix.length()), value);
        return true;
    }

    /** Writes the file, if it has a secret, and names it to the agent. It returns the agent's arguments. */
    String write(File file, String args) throws IOException {
        if (secrets.isEmpty()) {
            return args;
        }
        if (arg != null && args != null) {
            readArgs(args);
        }
        try (OutputStream out = Fields.createPrivate(file)) {
            secrets.store(out, null);
            out.write(named);
        }
        if (arg != null) {
            return otherArgs + arg + '=' + file;
        }
        System.setProperty(property, file.getPath());
        return args;
    }

    private void readArgs(String args) throws IOException {
        // A backslash escapes a comma.
        for (String entry : args.split("(?<!\\\\),")) {
            if (entry.startsWith(arg + '=')) {
                named = Files.readAllBytes(new File(entry.substring(arg.length() + 1)).toPath());
            } else if (!entry.isEmpty()) {
                otherArgs += entry + ',';
            }
        }
    }
}
