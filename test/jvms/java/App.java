package app;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;

/** Answers each line "ID NAME" with that system property, and exits when its input ends. */
public class App {
    public static void main(String[] args) throws Exception {
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        out.println("app ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = in.readLine()) != null; ) {
            String[] question = line.split(" ", 2);
            out.println("answer " + question[0] + ": " + property(question[1]));
        }
        System.exit(0);
    }

    static String property(String name) {
        return System.getProperty(name, "");
    }
}
