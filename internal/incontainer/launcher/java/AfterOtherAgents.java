package dev.remora.launcher;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

/**
 * Starts Remora's agents after the app's own, where the launcher's option comes first. So the order does not depend on which
 * variable holds that option.
 *
 * <p>The java command loads its helper class when every premain has returned, and before it loads the app's main class.
 */
final class AfterOtherAgents implements ClassFileTransformer {
    private final String home;
    private final Instrumentation instrumentation;

    private AfterOtherAgents(String home, Instrumentation instrumentation) {
        this.home = home;
        this.instrumentation = instrumentation;
    }

    /** Reports whether the agents will be started later. If that moment would never come, the caller starts them now. */
    static boolean defer(String home, Instrumentation instrumentation) {
        if (!Command.isJava()) {
            return false;
        }
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (loaded.getName().equals("sun.launcher.LauncherHelper")) {
                return false;
            }
        }
        instrumentation.addTransformer(new AfterOtherAgents(home, instrumentation));
        return true;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        if ("sun/launcher/LauncherHelper".equals(name) && instrumentation.removeTransformer(this)) {
            Launcher.start(home, instrumentation);
        }
        return null;
    }
}
