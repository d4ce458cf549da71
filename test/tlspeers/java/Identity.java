package peers;

import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A key pair and trusted CAs, from PEM files. */
final class Identity {
    private final Path cert;
    private final Path key;
    private final List<Path> cas;
    private final boolean reloads;
    private List<String> loaded;
    private SSLContext context;

    /** One that does not reload also takes only the first CA of each file. */
    Identity(Path cert, Path key, List<Path> cas, boolean reloads) throws Exception {
        this.cert = cert;
        this.key = key;
        this.cas = cas;
        this.reloads = reloads;
        loaded = read();
    }

    /** The first call takes long on an emulated CPU, so an agent leaves it to a thread of its own. */
    synchronized SSLContext context() throws Exception {
        if (reloads) {
            List<String> texts = read();
            if (!texts.equals(loaded)) {
                loaded = texts;
                context = null;
            }
        }
        if (context == null) {
            context = build(loaded);
        }
        return context;
    }

    /** Reads until it gets the same twice, since the files may be swapped between two of them. */
    private List<String> read() throws Exception {
        List<String> texts = readOnce();
        for (List<String> again = readOnce(); !again.equals(texts); again = readOnce()) {
            texts = again;
        }
        return texts;
    }

    private List<String> readOnce() throws Exception {
        List<Path> files = new ArrayList<>(cas);
        files.add(0, key);
        files.add(0, cert);
        List<String> texts = new ArrayList<>();
        for (Path file : files) {
            texts.add(new String(Files.readAllBytes(file), StandardCharsets.US_ASCII));
        }
        return texts;
    }

    private SSLContext build(List<String> texts) throws Exception {
        byte[] der = Base64.getMimeDecoder().decode(texts.get(1).replaceAll("-----.+-----", ""));
        PrivateKey privateKey = KeyFactory.getInstance("RSA").generatePrivate(new PKCS8EncodedKeySpec(der));
        KeyStore own = emptyStore();
        own.setKeyEntry("own", privateKey, new char[0], parse(texts.get(0)));
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(own, new char[0]);

        KeyStore trusted = emptyStore();
        for (String text : texts.subList(2, texts.size())) {
            Certificate[] bundle = parse(text);
            for (int i = 0; i < (reloads ? bundle.length : 1); i++) {
                trusted.setCertificateEntry("ca" + trusted.size(), bundle[i]);
            }
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(trusted);

        SSLContext built = SSLContext.getInstance("TLS");
        built.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        return built;
    }

    private static KeyStore emptyStore() throws Exception {
        // PKCS12 would spend seconds of an emulated CPU on hiding the key.
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }

    private static Certificate[] parse(String pem) throws Exception {
        ByteArrayInputStream in = new ByteArrayInputStream(pem.getBytes(StandardCharsets.US_ASCII));
        return CertificateFactory.getInstance("X.509").generateCertificates(in).toArray(new Certificate[0]);
    }
}
