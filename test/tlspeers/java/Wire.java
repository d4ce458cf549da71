package peers;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** One line each way, over a new connection with a full handshake. */
final class Wire {
    private static final int TIMEOUT_MS = 120_000;

    interface Handler {
        String answer(String line) throws Exception;
    }

    private Wire() {}

    /** Returns the peer's serial number, a space and its answer. It verifies the host's name. */
    static String call(Identity identity, String url, String line) throws Exception {
        URI uri = new URI(url);
        try (Socket plain = new Socket()) {
            plain.connect(new InetSocketAddress(uri.getHost(), uri.getPort()), 10_000);
            SSLSocket socket = (SSLSocket) identity.context().getSocketFactory().createSocket(plain, uri.getHost(), uri.getPort(), true);
            socket.setSoTimeout(TIMEOUT_MS);
            SSLParameters parameters = socket.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            // In TLS 1.3 a client may never learn that its certificate was refused.
            parameters.setProtocols(new String[] {"TLSv1.2"});
            socket.setSSLParameters(parameters);
            write(socket, line);
            String answer = read(socket);
            // A resumed session would check no certificate.
            socket.getSession().invalidate();
            return ((X509Certificate) socket.getSession().getPeerCertificates()[0]).getSerialNumber().toString(16) + " " + answer;
        }
    }

    static void serve(Identity identity, int port, boolean needCertificate, Handler handler) throws IOException {
        ServerSocket listener = new ServerSocket(port);
        background(() -> {
            while (true) {
                try {
                    Socket plain = listener.accept();
                    background(() -> answer(identity, plain, needCertificate, handler));
                } catch (IOException e) {
                    e.printStackTrace();
                    return;
                }
            }
        });
    }

    private static void answer(Identity identity, Socket plain, boolean needCertificate, Handler handler) {
        try (SSLSocket socket = (SSLSocket) identity.context().getSocketFactory().createSocket(plain, null, true)) {
            socket.setSoTimeout(TIMEOUT_MS);
            socket.setNeedClientAuth(needCertificate);
            write(socket, handler.answer(read(socket)));
        } catch (Exception e) {
            System.out.println("caller " + plain.getRemoteSocketAddress() + ": " + describe(e));
        }
    }

    /** Begins with "refused" if a side rejected the other's certificate. */
    static String describe(Exception failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof GeneralSecurityException || String.valueOf(cause.getMessage()).contains("fatal alert")) {
                return "refused: " + failure;
            }
        }
        return "failed: " + failure;
    }

    static void background(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    private static void write(Socket socket, String line) throws IOException {
        socket.getOutputStream().write((line + "\n").getBytes(StandardCharsets.UTF_8));
    }

    private static String read(Socket socket) throws IOException {
        String line = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8)).readLine();
        if (line == null) {
            throw new EOFException("no line");
        }
        return line;
    }
}
