import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.function.Function;

/** An HTTP service that knows nothing of agents, and tells what its JVM was given. */
public class Shop {
    public static void main(String[] args) throws IOException {
        int port = args.length > 0 ? Integer.parseInt(args[0]) : 8080;
        HttpServer server = HttpServer.create(new InetSocketAddress(port), 0);
        serve(server, "/", name -> greeting());
        serve(server, "/property/", name -> System.getProperty(name, ""));
        serve(server, "/env/", name -> System.getenv().getOrDefault(name, ""));
        serve(server, "/args", name -> String.join("\n", ManagementFactory.getRuntimeMXBean().getInputArguments()));
        server.start();
        System.out.println("listening on " + port);
    }

    static String greeting() {
        return "Hello from the shop";
    }

    private static void serve(HttpServer server, String prefix, Function<String, String> answer) {
        server.createContext(prefix, exchange -> {
            reply(exchange, answer.apply(exchange.getRequestURI().getPath().substring(prefix.length())));
        });
    }

    private static void reply(HttpExchange exchange, String text) throws IOException {
        byte[] body = (text + "\n").getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }
}
