package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** Keeps what may be from a Secret or a ConfigMap out of an agent's error. Parsers quote the lines that they stumble on. */
final class Redactor {
    /** A shorter run of characters that a file or a variable also has is taken for chance. */
    private static final int RUN = 8;
    private static final int MAX_INPUT = 2000;
    private static final int MAX_DETAIL = 600;

    private Redactor() {}

    /** Returns the start of text as one line, without the secrets, the values of variables, or parts of the files. */
    static String redact(String whole, List<String> secrets, List<String> files) {
        for (String secret : secrets) {
            whole = whole.replace(secret, "***");
        }
        String text = whole.substring(0, Math.min(whole.length(), MAX_INPUT));
        boolean[] hidden = new boolean[text.length()];
        for (String value : System.getenv().values()) {
            for (int at = whole.indexOf(value); value.length() >= RUN && at >= 0 && at < hidden.length; at = whole.indexOf(value, at + 1)) {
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
