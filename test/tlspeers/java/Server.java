package peers;

import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.Security;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Demands a client certificate. A caller that sends "URL PASSWORD" is called back before it is answered. */
public final class Server {
    private Server() {}

    public static void main(String[] args) throws Exception {
        Security.setProperty("networkaddress.cache.negative.ttl", "0");
        Path dir = Paths.get(args[1]);
        boolean reloads = args.length == 2;
        List<Path> cas = reloads ? Collections.singletonList(dir.resolve("ca.crt")) : filesBelow(Paths.get(args[2]));
        Identity identity = new Identity(dir.resolve("tls.crt"), dir.resolve("tls.key"), cas, reloads);
        Wire.serve(identity, Integer.parseInt(args[0]), true, line -> {
            String[] words = line.split(" ");
            if (words.length != 2) {
                return "hello";
            }
            try {
                return Wire.call(identity, words[0], words[1]);
            } catch (Exception e) {
                return "callback " + Wire.describe(e);
            }
        });
        System.out.println("server ready");
        Thread.currentThread().join();
    }

    private static List<Path> filesBelow(Path dir) throws Exception {
        try (Stream<Path> paths = Files.walk(dir)) {
            return paths.filter(path -> Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS)).collect(Collectors.toList());
        }
    }
}
