import java.io.IOException;
import java.io.UncheckedIOException;

/** Tells the harness where the timed interval lies, and waits each time until it has read its meters. */
final class Marks {
    private static volatile boolean started;

    private Marks() {}

    /** Called for each record, so that nothing before the first one is timed. */
    static void start() {
        if (!started) {
            synchronized (Marks.class) {
                if (!started) {
                    mark("start");
                    started = true;
                }
            }
        }
    }

    static void stop() {
        mark("stop");
    }

    private static void mark(String name) {
        System.out.println(name);
        try {
            System.in.read();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
