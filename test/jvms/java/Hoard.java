package app;

import com.sun.net.httpserver.HttpServer;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Keeps as many orders as its first argument says. On the port that is its second, /crash and /leak end it. */
public class Hoard {
    private static final String[] WORDS = "red green small large cotton steel shirt kettle lamp chair gift express north south".split(" ");
    private static final List<Order> ORDERS = new ArrayList<>();
    private static final Random RANDOM = new Random(1);

    /** Takes about 1 KiB: some numbers, an ID of random digits, and a document of repeated words. */
    static final class Order {
        final long cents = RANDOM.nextInt(100_000);
        final String id = Long.toHexString(RANDOM.nextLong());
        final byte[] document = DOCUMENTS[RANDOM.nextInt(DOCUMENTS.length)].clone();
    }

    private static final byte[][] DOCUMENTS = new byte[4096][];

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < DOCUMENTS.length; i++) {
            StringBuilder text = new StringBuilder();
            while (text.length() < 920) {
                text.append("{\"item\":\"").append(WORDS[RANDOM.nextInt(WORDS.length)]).append("\",\"price\":").append(RANDOM.nextInt(10_000)).append("},");
            }
            DOCUMENTS[i] = text.toString().getBytes("UTF-8");
        }
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            ORDERS.add(new Order());
        }
        if (args.length > 1) {
            HttpServer server = HttpServer.create(new InetSocketAddress(Integer.parseInt(args[1])), 0);
            server.createContext("/", exchange -> {
                exchange.sendResponseHeaders(200, -1);
                exchange.close();
                act(exchange.getRequestURI().getPath());
            });
            server.start();
        }
        System.out.println("app ready");
        Thread.sleep(Long.MAX_VALUE);
    }

    private static void act(String path) {
        while (path.equals("/leak")) {
            ORDERS.add(new Order());
        }
        if (path.equals("/crash")) {
            try {
                Class<?> unsafe = Class.forName("sun.misc.Unsafe");
                Field instance = unsafe.getDeclaredField("theUnsafe");
                instance.setAccessible(true);
                unsafe.getMethod("getObject", Object.class, long.class).invoke(instance.get(null), null, 8L);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
