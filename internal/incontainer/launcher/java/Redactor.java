package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Keeps what may be from a Secret or a ConfigMap out of an agent's error. Parsers quote the lines that they stumble on. */
final class Redactor {
    /** A shorter run of characters that a file or a variable also has is taken for chance. */
    private static final int RUN = 8;
    private static final int MAX_INPUT = 2000;
    private static final int MAX_DETAIL = 600;

    /** Matches the end of a name that marks its value as secret. PWD alone is the working directory. */
    private static final String SECRET_NAME = "(?:(?:passw|passphrase|secret|token|credential)[\\w.-]{0,80}|pass|[\\w.-]pwd|key|auth|authorization|[._-]pin)";
    private static final Pattern HAS_SECRET_NAME = Pattern.compile(SECRET_NAME.concat("$"), Pattern.CASE_INSENSITIVE);
    /** Finds a secret within a longer value: after its name, as in a query, a command line or JSON, or before a URL's host. */
    private static final Pattern INNER_SECRET = Pattern.compile(
        "(?:" + SECRET_NAME + "(?:=|\"\\s*:\\s*\")|--[\\w.-]{0,80}" + SECRET_NAME + " (?!-))([^\\s&;,\"]+)|://[^\\s/:@]*:([^\\s/@]+)@", Pattern.CASE_INSENSITIVE);

    private Redactor() {}

    /** Returns the start of text as one line, without the secrets, the app's private values, or parts of the files. */
    static String redact(String whole, List<String> secrets, List<String> files) {
        for (String secret : secrets) {
            whole = whole.replace(secret, "***");
        }
        String text = whole.substring(0, Math.min(whole.length(), MAX_INPUT));
        boolean[] hidden = new boolean[text.length()];
        for (String value : privateValues()) {
            for (int at = whole.indexOf(value); at >= 0 && at < hidden.length; at = whole.indexOf(value, at + 1)) {
                Arrays.fill(hidden, at, Math.min(at + value.length(), hidden.length), true);
            }
        }
        for (String file : files) {
            try {
                markQuotes(text, Fields.read(new File(file)), hidden);
            } catch (IOException e) {
                Arrays.fill(hidden, true);
            }
        }
        StringBuilder out = new StringBuilder();
        for (int i = 0; i < hidden.length && out.length() <= MAX_DETAIL; i++) {
            if (hidden[i]) {
                out.append(i > 0 && hidden[i - 1] ? "" : "***");
            } else if (text.charAt(i) > ' ' || (out.length() > 0 && out.charAt(out.length() - 1) != ' ')) {
                out.append(text.charAt(i) > ' ' ? text.charAt(i) : ' ');
            }
        }
        return out.length() > MAX_DETAIL ? out.substring(0, MAX_DETAIL).concat("...") : out.toString().trim();
    }

    /** Returns each variable's value that is no matter of chance, and each secret in a variable, a property or the app's arguments. */
    private static List<String> privateValues() {
        List<String> values = new ArrayList<>();
        for (Map.Entry<String, String> variable : System.getenv().entrySet()) {
            if (variable.getValue().length() >= RUN) {
                values.add(variable.getValue());
            }
            addSecrets(variable.getKey(), variable.getValue(), values);
        }
        Properties properties = System.getProperties();
        for (String name : properties.stringPropertyNames()) {
            addSecrets(name, properties.getProperty(name, ""), values);
        }
        return values;
    }

    private static void addSecrets(String name, String value, List<String> secrets) {
        if (!value.trim().isEmpty() && !name.equals("OLDPWD") && HAS_SECRET_NAME.matcher(name).find()) {
            secrets.add(value.trim());
        }
        for (Matcher inner = INNER_SECRET.matcher(value); inner.find(); ) {
            secrets.add(inner.group(1) != null ? inner.group(1) : inner.group(2));
        }
    }

    /** Marks each run, and each whole line however short, that content has too. */
    private static void markQuotes(String text, String content, boolean[] hidden) {
        for (int i = 0; i + RUN <= text.length(); i++) {
            if (content.contains(text.substring(i, i + RUN))) {
                Arrays.fill(hidden, i, i + RUN, true);
            }
        }
        int start = 0;
        for (String line : text.split("\n")) {
            if (line.trim().length() > 1 && content.contains(line.trim())) {
                Arrays.fill(hidden, start, start + line.length(), true);
            }
            start += line.length() + 1;
        }
    }
}
