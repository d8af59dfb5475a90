import java.time.LocalDate;

/** A time as one number that is greatest for the best event: on the earliest day, the latest. */
final class Rank {
    private static final long DAY = 86_400;

    private Rank() {}

    /** Reads yyyy-MM-dd HH:mm:ss, in ASCII. */
    static long of(byte[] text) {
        long day = LocalDate.of(pair(text, 0) * 100 + pair(text, 2), pair(text, 5), pair(text, 8)).toEpochDay();
        return pair(text, 11) * 3600L + pair(text, 14) * 60L + pair(text, 17) - day * DAY;
    }

    static long epochSecond(long rank) {
        return Math.floorMod(rank, DAY) - Math.floorDiv(rank, DAY) * DAY;
    }

    private static int pair(byte[] text, int at) {
        return (text[at] - '0') * 10 + text[at + 1] - '0';
    }
}
