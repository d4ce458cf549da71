package dev.remora.launcher;

import java.io.PrintStream;
import java.nio.charset.Charset;

/**
 * Stands in for System.err while an agent starts, since that is where most agents tell why they fail. It shows the output of the
 * agent's threads to its Watch. Each call goes on to the same method of the app's stream, which may be the app's own class.
 */
final class Tap extends PrintStream {
    private final PrintStream target;
    private int users;

    private Tap(PrintStream target) {
        super(target, true);
        this.target = target;
    }

    /** Taps System.out or System.err, until release. */
    static synchronized Tap open(boolean out) {
        PrintStream stream = out ? System.out : System.err;
        Tap tap = stream instanceof Tap ? (Tap) stream : new Tap(stream);
        tap.users++;
        if (out) {
            System.setOut(tap);
        } else {
            System.setErr(tap);
        }
        return tap;
    }

    /** If the app has set a stream of its own meanwhile, that stays. */
    static synchronized void release(Tap tap) {
        if (--tap.users == 0 && System.out == tap) {
            System.setOut(tap.target);
        }
        if (tap.users == 0 && System.err == tap) {
            System.setErr(tap.target);
        }
    }

    private static boolean shows(String text) {
        Watch watch = Watch.current();
        return watch == null || text == null || watch.hear(text);
    }

    @Override
    public void print(String text) {
        if (shows(text)) {
            target.print(text);
        }
    }

    @Override
    public void println(String text) {
        if (shows(text == null ? null : text.concat("\n"))) {
            target.println(text);
        }
    }

    @Override
    public void println(Object value) {
        if (Watch.current() == null) {
            target.println(value);
        } else {
            println(String.valueOf(value));
        }
    }

    @Override
    public void println() {
        shows("\n");
        target.println();
    }

    @Override
    public void print(Object value) {
        print(String.valueOf(value));
    }

    @Override
    public void print(char value) {
        print(String.valueOf(value));
    }

    @Override
    public void print(char[] value) {
        print(String.valueOf(value));
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (Watch.current() == null || shows(new String(bytes, offset, length))) {
            target.write(bytes, offset, length);
        }
    }

    @Override
    public void write(int value) {
        target.write(value);
    }

    /** Overrides a method of Java 18 and later. */
    public Charset charset() throws ReflectiveOperationException {
        return (Charset) PrintStream.class.getMethod("charset").invoke(target);
    }
}
