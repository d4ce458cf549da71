package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;

/** Keeps what may be from a Secret or a ConfigMap out of an agent's error. Parsers quote the lines that they stumble on. */
final class Redactor {
    /** A shorter run of characters that a file or a variable also has is taken for chance. */
    private static final int RUN = 8;
    private static final int MAX_INPUT = 2000;
    private static final int MAX_DETAIL = 600;

    /** A name marks its value as secret if it has one of these words, or one of these endings. */
    private static final String[] SECRET_WORDS = {"passw", "passphrase", "secret", "token", "credential"};
    private static final String[] SECRET_ENDINGS = {"pass", "pwd", "key", "auth", "authorization", ".pin", "_pin", "-pin"};
    private static final int MAX_NAME = 200;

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
        if (!value.trim().isEmpty() && isSecretName(name)) {
            secrets.add(value.trim());
        }
        for (int at = 0; at < value.length(); at++) {
            String secret = secretAfter(value, at);
            if (!secret.isEmpty()) {
                secrets.add(secret);
            }
        }
    }

    private static boolean isSecretName(String name) {
        String lower = name.toLowerCase(Locale.ROOT);
        // These two are working directories.
        if (lower.equals("pwd") || lower.equals("oldpwd")) {
            return false;
        }
        for (String word : SECRET_WORDS) {
            if (lower.contains(word)) {
                return true;
            }
        }
        for (String ending : SECRET_ENDINGS) {
            if (lower.endsWith(ending)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Returns the secret that a separator at this position of a longer value introduces, or "". It follows its name, as in a query,
     * a command line or JSON, or stands before a URL's host.
     */
    private static String secretAfter(String text, int at) {
        switch (text.charAt(at)) {
            case '=':
                return isSecretName(nameBefore(text, at)) ? wordAt(text, at + 1, "&;,\"") : "";
            case ' ':
                String flag = nameBefore(text, at);
                boolean takesValue = flag.startsWith("--") && !text.startsWith("-", at + 1);
                return takesValue && isSecretName(flag) ? wordAt(text, at + 1, "&;,\"") : "";
            case '"':
                int opening = text.indexOf('"', at + 1);
                boolean isMember = opening > 0 && text.substring(at + 1, opening).trim().equals(":");
                return isMember && isSecretName(nameBefore(text, at)) ? wordAt(text, opening + 1, "&;,\"") : "";
            case ':':
                return text.startsWith("://", at) ? passwordOf(wordAt(text, at + 3, "/")) : "";
            default:
                return "";
        }
    }

    private static String nameBefore(String text, int end) {
        int start = end;
        while (start > 0 && end - start < MAX_NAME && isNamePart(text.charAt(start - 1))) {
            start--;
        }
        return text.substring(start, end);
    }

    private static boolean isNamePart(char c) {
        return Character.isLetterOrDigit(c) || "_.-".indexOf(c) >= 0;
    }

    /** Returns the text from start up to a space, or one of the other characters that end it. */
    private static String wordAt(String text, int start, String ends) {
        int end = start;
        while (end < text.length() && text.charAt(end) > ' ' && ends.indexOf(text.charAt(end)) < 0) {
            end++;
        }
        return text.substring(start, end);
    }

    /** Returns the password in USER:PASSWORD@HOST, or "". */
    private static String passwordOf(String authority) {
        int colon = authority.indexOf(':');
        int host = authority.indexOf('@');
        return colon >= 0 && colon < host ? authority.substring(colon + 1, host) : "";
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
