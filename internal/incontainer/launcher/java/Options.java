package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** An agent's arguments, properties and templates. Secrets enter them here, and are kept out of everything that is reported. */
final class Options {
    private static final String PLACEHOLDER = "${secret:";
    private static final String PROPERTY = "property:";
    private static final String TEMPLATE = "template:";
    private static final String WHEN = "when:";
    private static final int MAX_CAUSES = 4;
    /** The properties that were set for each JAR, by its digest and their key. */
    private static final Properties GIVEN = new Properties();

    private final Map<String, String> agent;
    private final Map<String, String> expanded = new LinkedHashMap<>();
    private final List<String> secrets = new ArrayList<>();
    private Properties appsFile = new Properties();
    private String missing;

    Options(Map<String, String> agent) {
        this.agent = agent;
    }

    /** Reads the secrets that the agent needs. */
    void readSecrets() throws IOException, Refusal {
        for (Map.Entry<String, String> field : agent.entrySet()) {
            String key = field.getKey();
            if (key.startsWith("secret:")) {
                secret(field.getValue());
            } else if (key.equals("args") || key.startsWith(PROPERTY)) {
                expanded.put(key, expand(field.getValue()));
            } else if (key.startsWith(TEMPLATE)) {
                expanded.put(key, expand(Fields.read(new File(field.getValue()))));
            }
        }
        if (missing != null) {
            throw new Refusal("AgentSecretsMissing", missing + " was missing, empty or unreadable");
        }
    }

    /**
     * Sets the agent's properties, writes its files, and returns its arguments. A secret goes into the file, if the agent can
     * read one, and nowhere if the agent would send it to another server.
     */
    String apply(File file) throws Refusal {
        ConfigFile config = new ConfigFile(agent);
        if (config.property() != null) {
            String path = valueOf(config.property());
            appsFile = path == null ? appsFile : config.readApps(path);
        }
        applyConditions();
        String url = agent.containsKey("urlProperty") ? valueOf(agent.get("urlProperty")) : null;
        if (url != null && url.indexOf("://") <= 0) {
            throw new Refusal("AgentSettingsInvalid", agent.get("urlProperty") + " is not a URL: it has no scheme, such as http://");
        }
        String redirected = secrets.isEmpty() ? null : Addresses.redirected(agent, (Properties) System.getProperties().clone(), System.getenv(), appsFile, properties());
        if (redirected != null && (holdsSecret("args") || !Fields.all(agent, TEMPLATE).isEmpty())) {
            throw new Refusal("AgentSettingsInvalid", redirected + " names another server than the one whose credentials are in the agent's arguments or files");
        }
        if (redirected != null) {
            Launcher.report("agent " + agent.get("name") + " gets no credentials, since " + redirected + " names another server than theirs");
        }
        try {
            for (Map.Entry<String, String> field : expanded.entrySet()) {
                set(field.getKey(), field.getValue(), config, redirected != null);
            }
            return config.write(file, expanded.get("args"));
        } catch (IOException e) {
            throw new Refusal("AgentSettingsInvalid", "the agent cannot be given its credentials: " + describe(e));
        }
    }

    private void set(String field, String ours, ConfigFile config, boolean redirected) throws IOException {
        if (field.startsWith(TEMPLATE)) {
            try (OutputStream out = Fields.createPrivate(new File(field.substring(TEMPLATE.length())))) {
                out.write(ours.getBytes("UTF-8"));
            }
        }
        boolean secret = holdsSecret(field);
        if (!field.startsWith(PROPERTY) || (redirected && (secret || ours.equals(agent.get("secretsDir").concat("/credentials"))))) {
            return;
        }
        String key = field.substring(PROPERTY.length());
        String value = beside(appValue(key), key, ours);
        if (value == null && System.getProperty(key) != null && !ours.equals(System.getProperty(key))) {
            Launcher.report("agent " + agent.get("name") + " gets the app's own value of the property " + key + ", and not Remora's");
        }
        if (value != null && !(secret && config.take(key, value))) {
            System.setProperty(key, value);
            GIVEN.setProperty(given(key), value);
        }
    }

    private String given(String key) {
        return String.valueOf(agent.get("sha256")).concat(key);
    }

    /** Changes the properties that depend on one of the app's. Each such field is named when:CONDITION=KEY. */
    private void applyConditions() {
        for (Map.Entry<String, String> field : agent.entrySet()) {
            String[] keys = field.getKey().startsWith(WHEN) ? field.getKey().substring(WHEN.length()).split("=", 2) : null;
            if (keys == null || appValue(keys[0]) == null) {
                continue;
            }
            expanded.remove(PROPERTY.concat(keys[1]));
            if (!field.getValue().isEmpty()) {
                expanded.put(PROPERTY.concat(keys[1]), field.getValue());
            }
        }
    }

    /** Returns the record's fields for the scheme, host and port of the agent's server. */
    String server() {
        String url = agent.containsKey("urlProperty") ? valueOf(agent.get("urlProperty")) : null;
        if (url == null) {
            return "";
        }
        int host = url.indexOf("://") + 3;
        String authority = url.substring(host).split("/", -1)[0];
        return Fields.field("server", url.substring(0, host).trim() + authority.substring(authority.indexOf('@') + 1).trim())
                + Fields.field("urlProperty", agent.get("urlProperty"));
    }

    /** Returns Remora's properties, the workload's among them. */
    private Map<String, String> properties() {
        Map<String, String> properties = new LinkedHashMap<>();
        for (Map.Entry<String, String> field : agent.entrySet()) {
            if (field.getKey().startsWith(PROPERTY)) {
                properties.put(field.getKey().substring(PROPERTY.length()), field.getValue());
            }
        }
        return properties;
    }

    private boolean holdsSecret(String field) {
        return agent.getOrDefault(field, "").contains(PLACEHOLDER);
    }

    /** Returns the value that a property gets, or null if the app's own stands. */
    private String beside(String own, String key, String ours) {
        if (own == null) {
            return ours;
        }
        if (!agent.containsKey("merge:".concat(key))) {
            return null;
        }
        return own.isEmpty() || ours.isEmpty() ? ours.concat(own) : ours + ',' + own;
    }

    private String valueOf(String key) {
        String own = appValue(key);
        return own != null ? own : expanded.get(PROPERTY.concat(key));
    }

    /** An empty variable is what a chart leaves of a value that was not given, and an empty address names no server. */
    private String appValue(String key) {
        String value = System.getProperty(key);
        if (value != null && agent.containsKey("again") && value.equals(GIVEN.getProperty(given(key)))) {
            return null;
        }
        if (value != null && !(value.isEmpty() && (key.equals(agent.get("urlProperty")) || agent.containsKey("address:".concat(key))))) {
            return value;
        }
        value = key.indexOf('.') >= 0 && !isServiceLink(variable(key)) ? System.getenv(variable(key)) : null;
        value = value == null || value.isEmpty() ? appsFile.getProperty(key) : value;
        return value == null || value.isEmpty() ? null : value;
    }

    /** Reports whether Kubernetes set a variable, for a Service: NAME_PORT, NAME_SERVICE_HOST and the like. */
    private static boolean isServiceLink(String variable) {
        for (String part : new String[] {"_PORT", "_SERVICE_HOST", "_SERVICE_PORT"}) {
            String service = variable.substring(0, Math.max(variable.lastIndexOf(part), 0));
            if (System.getenv(service.concat("_SERVICE_HOST")) != null && String.valueOf(System.getenv(service.concat("_PORT"))).contains("p://")) {
                return true;
            }
        }
        return false;
    }

    /** Returns the name of the environment variable that stands for a property. */
    static String variable(String key) {
        char[] variable = key.toCharArray();
        for (int i = 0; i < variable.length; i++) {
            variable[i] = Character.isLetterOrDigit(variable[i]) ? Character.toUpperCase(variable[i]) : '_';
        }
        return new String(variable);
    }

    /** Returns the public certificates of the secrets directory, as fields for the record. */
    String certificates() {
        File dir = new File(agent.get("secretsDir"));
        String[] names = dir.list();
        StringBuilder fields = new StringBuilder();
        for (int i = 0; names != null && i < names.length; i++) {
            try {
                String pem = names[i].endsWith(".crt") ? Fields.read(new File(dir, names[i])) : null;
                if (pem != null && !pem.contains("PRIVATE KEY")) {
                    fields.append(Fields.field("cert:" + names[i], pem));
                }
            } catch (IOException e) {
                // What the launcher cannot read, the agent cannot load.
            }
        }
        return fields.toString();
    }

    /** Describes an exception and its causes. Agents like to quote their arguments there. */
    String describe(Throwable thrown) {
        String text = thrown.getClass().getName();
        try {
            text = thrown.toString();
            Throwable cause = thrown.getCause();
            for (int i = 0; cause != null && i < MAX_CAUSES; i++, cause = cause.getCause()) {
                text += ", caused by " + cause;
            }
        } catch (Throwable t) {
            // Those methods are the agent's code too.
        }
        return hide(text);
    }

    /** Makes an agent's own words fit for a status. */
    String hide(String text) {
        return Redactor.redact(text, secrets, Fields.all(agent, "private:"));
    }

    private String expand(String text) {
        StringBuilder out = new StringBuilder();
        int from = 0;
        for (int open, close; (open = text.indexOf(PLACEHOLDER, from)) >= 0 && (close = text.indexOf('}', open)) >= 0; ) {
            out.append(text.substring(from, open)).append(secret(text.substring(open + PLACEHOLDER.length(), close)));
            from = close + 1;
        }
        return from == 0 ? text : out.append(text.substring(from)).toString();
    }

    private String secret(String name) {
        File file = new File(agent.get("secretsDir"), name);
        String value = "";
        try {
            value = name.indexOf('/') < 0 ? Fields.read(file) : "";
        } catch (IOException e) {
            // Reported below, like an empty file.
        }
        if (value.endsWith("\n")) {
            value = value.substring(0, value.length() - (value.endsWith("\r\n") ? 2 : 1));
        }
        if (value.isEmpty()) {
            missing = file.getPath();
            return value;
        }
        // Longest first, or hiding one secret could leave the rest of another that contains it.
        int at = 0;
        while (at < secrets.size() && secrets.get(at).length() > value.length()) {
            at++;
        }
        secrets.add(at, value);
        return value;
    }
}
