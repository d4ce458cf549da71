package dev.remora.launcher;

import java.io.File;
import java.io.IOException;
import java.util.jar.JarFile;
import java.util.jar.Manifest;

/** What this JVM was started to run. The helper applies the same rules from outside. */
final class Command {
    private static final String SOURCE_LAUNCHER = "jdk.compiler/com.sun.tools.javac.launcher.";

    private Command() {}

    /** Reports whether this is a JDK tool, or a JVM with nothing to run, as in "java -version". */
    static boolean isTool() {
        if (line().isEmpty()) {
            // A program that embeds the JVM may name no command either.
            return isJava();
        }
        if (jar() != null || line().startsWith(SOURCE_LAUNCHER)) {
            return false;
        }
        String main = main();
        String name = main.substring(main.indexOf('/') + 1);
        return !name.startsWith("sun.net.httpserver.")
                && (name.startsWith("sun.") || name.startsWith("jdk.") || name.startsWith("com.sun.tools."));
    }

    /** Reports whether the java command started this JVM, and not a program that embeds one. */
    static boolean isJava() {
        return "SUN_STANDARD".equals(System.getProperty("sun.java.launcher"));
    }

    /** Returns the class whose main method the java command calls. */
    static String mainClass() throws IOException {
        String jar = jar();
        if (jar == null) {
            String first = line().split(" ", 2)[0];
            return first.substring(first.indexOf('/') + 1);
        }
        try (JarFile file = new JarFile(jar, false)) {
            return AgentJar.className(file, "Main-Class");
        }
    }

    /** Reports whether wanted is null, or names the main class (in full or not), the module or the JAR. */
    static boolean matches(String wanted) throws IOException {
        if (wanted == null) {
            return true;
        }
        String jar = jar();
        if (jar == null) {
            return names(main(), wanted) || main().startsWith(wanted + "/");
        }
        if (jar.equals(wanted) || jar.endsWith("/" + wanted)) {
            return true;
        }
        try (JarFile file = new JarFile(jar, false)) {
            Manifest manifest = file.getManifest();
            return names(manifest.getMainAttributes().getValue("Main-Class"), wanted)
                    || names(manifest.getMainAttributes().getValue("Start-Class"), wanted);
        }
    }

    /** Reports whether this is WildFly, or another server on JBoss Modules. */
    static boolean isWildFly() {
        try {
            return matches("org.jboss.modules.Main") || matches("org.wildfly.core.jar.boot.Main");
        } catch (IOException | RuntimeException e) {
            return false;
        }
    }

    private static boolean names(String main, String wanted) {
        return main != null && (main.equals(wanted) || main.endsWith("." + wanted) || main.endsWith("/" + wanted));
    }

    private static String line() {
        return System.getProperty("sun.java.command", "");
    }

    private static String main() {
        String[] words = line().split(" ", 3);
        return words[0].startsWith(SOURCE_LAUNCHER) && words.length > 1 ? words[1] : words[0];
    }

    /** Returns the argument of -jar, or null. It may hold spaces, so only the class path tells where it ends. */
    private static String jar() {
        String first = System.getProperty("java.class.path", "").split(File.pathSeparator, -1)[0];
        boolean starts = !first.isEmpty() && line().concat(" ").startsWith(first.concat(" "));
        return starts && new File(first).isFile() ? first : null;
    }
}
