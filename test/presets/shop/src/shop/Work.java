package shop;

import java.util.Random;
import java.util.zip.Deflater;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Requests that keep the CPU busy in Java code, in zlib, and in garbage collection. */
@RestController
public class Work {
    private volatile Object[][] sessions;

    @GetMapping("/price")
    long price() {
        // Requests of one length can fall into step with a profiler's timer, which then sees the same part of each.
        int items = new Random().nextInt(20_000, 280_000);
        return discount(15 * items) + tax(7 * items);
    }

    private static long discount(int items) {
        long sum = 1;
        for (long i = 1; i < items; i++) {
            sum += sum % i + 1;
        }
        return sum;
    }

    private static long tax(int items) {
        long sum = 1;
        for (long i = 1; i < items; i++) {
            sum += (sum + items) / i + 1;
        }
        return sum;
    }

    @GetMapping("/compress")
    long compress() {
        byte[] text = new byte[1 << 18];
        Random random = new Random(1);
        for (int i = 0; i < text.length; i += 2) {
            text[i] = (byte) random.nextInt(20);
        }
        Deflater deflater = new Deflater();
        deflater.setInput(text);
        deflater.finish();
        long size = deflater.deflate(new byte[text.length]);
        deflater.end();
        return size + discount(400_000);
    }

    /** Replaces a part of a large graph of small objects, so that each collection has much to copy. */
    @GetMapping("/sessions")
    int sessions() {
        if (sessions == null) {
            sessions = new Object[4000][];
        }
        Random random = new Random();
        for (int n = 0; n < 400; n++) {
            Object[] session = new Object[500];
            for (int i = 0; i < session.length; i++) {
                session[i] = new int[2];
            }
            sessions[random.nextInt(sessions.length)] = session;
        }
        return sessions.length;
    }
}
