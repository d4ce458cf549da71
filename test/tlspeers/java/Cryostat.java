package peers;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import java.util.Base64;
import java.util.Collections;
import java.util.Scanner;
import java.util.UUID;
import javax.net.ssl.HttpsURLConnection;

/** Stands in for Cryostat's agent 0.7: its settings, its registration, its callbacks and its log lines. It records nothing. */
public final class Cryostat implements Runnable {
    private static final String LOGGER = "io.cryostat.agent.shaded.org.slf4j.simpleLogger.";
    private static final long RETRY_MS = 500;

    private final String password = UUID.randomUUID().toString();
    private final PrintStream cached = Boolean.getBoolean(LOGGER + "cacheOutputStream") ? System.out : null;
    private Identity calling;

    public static void premain(String args) {
        agentmain(args);
    }

    public static void agentmain(String args) {
        Wire.background(() -> new Cryostat().run());
    }

    @Override
    public void run() {
        try {
            log("DEBUG", "Cryostat Agent version 0.7.0 starting...");
            File.createTempFile("cryostat", null, new File("/tmp")).delete();
            listen();
            while (!register()) {
                log("DEBUG", "Registration state: UNREGISTERED");
                Thread.sleep(RETRY_MS);
            }
            log("DEBUG", "Registration state: PUBLISHED");
        } catch (Exception e) {
            log("ERROR", "Agent startup failure\n" + e);
        }
    }

    private void log(String level, String text) {
        if (!level.equals("DEBUG") || "debug".equals(System.getProperty(LOGGER + "log.io.cryostat.agent.Agent"))) {
            (cached != null ? cached : System.out).println("[cryostat-agent-main] " + level + " io.cryostat.agent.Agent - " + text);
        }
    }

    private static String setting(String key) {
        return System.getProperty("cryostat.agent." + key);
    }

    private static Identity identity(String cert, String key) throws Exception {
        String ca = setting("webclient.tls.truststore.cert[0].path");
        return new Identity(Paths.get(setting(cert)), Paths.get(setting(key)), Collections.singletonList(Paths.get(ca)), false);
    }

    private void listen() throws Exception {
        Long.parseLong(setting("harvester.exit.max-age-ms"));
        InetSocketAddress address = new InetSocketAddress(Integer.parseInt(setting("webserver.port")));
        HttpServer server;
        if (setting("webserver.tls.cert.file") == null) {
            server = HttpServer.create(address, 0);
        } else {
            calling = identity("webclient.tls.client-auth.cert.path", "webclient.tls.client-auth.key.path");
            server = HttpsServer.create(address, 0);
            ((HttpsServer) server).setHttpsConfigurator(new HttpsConfigurator(identity("webserver.tls.cert.file", "webserver.tls.key.path").context()));
        }
        server.createContext("/", this::answer);
        server.start();
    }

    private void answer(HttpExchange exchange) throws IOException {
        String login = "Basic " + Base64.getEncoder().encodeToString(("user:" + password).getBytes(StandardCharsets.UTF_8));
        String path = exchange.getRequestURI().getPath();
        byte[] body = (path.equals("/recordings/") ? "{\"id\": 1}" : "FLR\0").getBytes(StandardCharsets.UTF_8);
        if (!login.equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
            exchange.sendResponseHeaders(401, -1);
        } else if (path.equals("/")) {
            exchange.sendResponseHeaders(204, -1);
        } else {
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
        exchange.close();
    }

    /** The first name that resolves counts. An IPv6 address is no name. */
    private static String callback() throws IOException {
        for (String host : setting("callback.host-name").split(",")) {
            try {
                if (host.matches("[A-Za-z0-9.-]+") && InetAddress.getByName(host) != null) {
                    return host + ":" + setting("callback.port");
                }
            } catch (UnknownHostException e) {
                // The next may resolve.
            }
        }
        throw new UnknownHostException(setting("callback.host-name"));
    }

    private boolean register() throws Exception {
        try {
            call("/api/beta/discovery/credential_exists", null, form("script", "true"));
            String location = call("/api/v4/credentials", null, form("username", "user", "password", password, "matchExpression", "true")).getHeaderField("Location");
            call("/health", null, null).getInputStream().close();
            String callback = setting("callback.scheme") + "://storedcredentials:" + location.substring(location.lastIndexOf('/') + 1) + "@" + callback();
            String plugin = new Scanner(call("/api/v4/discovery", null, "{\"realm\": \"shop\", \"callback\": \"" + callback + "\"}").getInputStream()).nextLine();
            log("DEBUG", "Registration state: REGISTERED");
            String publication = String.format("{\"fillStrategy\": \"%s\", \"context\": {\"namespace\": \"%s\", \"name\": \"%s\"}, \"nodes\": [{}]}",
                    setting("publish.fill-strategy"), setting("publish.context.namespace"), setting("publish.context.name"));
            return call("/api/v4.2/discovery/" + field(plugin, "id"), field(plugin, "token"), publication).getResponseCode() == 204;
        } catch (IOException | NullPointerException e) {
            log("ERROR", "Registration failure: " + e);
            return false;
        }
    }

    private static String field(String json, String name) {
        return json.replaceAll(".*\"" + name + "\": *\"([^\"]*)\".*", "$1");
    }

    private static String form(String... fields) {
        StringBuilder body = new StringBuilder();
        for (int i = 0; i < fields.length; i += 2) {
            String file = fields[i].equals("password") ? "; filename=\"pass\"" : "";
            body.append("--b\r\nContent-Disposition: form-data; name=\"" + fields[i] + "\"" + file + "\r\n\r\n" + fields[i + 1] + "\r\n");
        }
        return body + "--b--\r\n";
    }

    private HttpURLConnection call(String path, String token, String body) throws Exception {
        HttpURLConnection connection = (HttpURLConnection) new URL(setting("baseuri") + path).openConnection();
        if (calling != null) {
            ((HttpsURLConnection) connection).setSSLSocketFactory(calling.context().getSocketFactory());
        }
        if (token != null) {
            connection.setRequestProperty("Cryostat-Discovery-Authentication", token);
        }
        if (body != null) {
            connection.setRequestProperty("Content-Type", body.startsWith("--b") ? "multipart/form-data; boundary=b" : "application/json");
            connection.setDoOutput(true);
            connection.getOutputStream().write(body.getBytes(StandardCharsets.UTF_8));
        }
        connection.getResponseCode();
        return connection;
    }
}
