import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Scans Paimon's table and accrue's in turns, in Spark on one thread. Arguments: ROUNDS PAIMON-WAREHOUSE ICEBERG-TABLE
 *
 * <p>It prints a line for each table: the least seconds of a scan, the least CPU seconds, its orders, and a hash of them.
 */
public final class Reader {
    private static final String VALUES = "order_id, user_id, shop_id, item_id, order_amount, pay_amount, buy_qty";
    private static final String[] RANKS = {
        "create_rank", "pay_rank", "confirm_rank", "outstock_rank", "ship_rank", "delivery_rank", "sign_rank", "finish_rank"
    };
    private static final String[] TIMES = {
        "create_time", "pay_time", "shop_confirm_time", "out_stock_time", "ship_time", "delivery_time", "sign_time", "finish_time"
    };
    private static final String RANK_OF_TIME =
            "unix_seconds(timestamp(%1$s)) - unix_seconds(timestamp(%1$s)) DIV 86400 * 172800";
    private static final OperatingSystemMXBean SYSTEM = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    private final SparkSession spark;
    private final String table;
    private final String[] milestones;
    private final String rankFormat;
    private long leastNanos = Long.MAX_VALUE;
    private long leastCpuNanos = Long.MAX_VALUE;

    private Reader(SparkSession spark, String table, String[] milestones, String rankFormat) {
        this.spark = spark;
        this.table = table;
        this.milestones = milestones;
        this.rankFormat = rankFormat;
    }

    public static void main(String[] arguments) {
        SparkSession spark = SparkSession.builder()
                .master("local[1]")
                .config("spark.ui.enabled", false)
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.driver.bindAddress", "127.0.0.1")
                .config("spark.sql.session.timeZone", "UTC")
                .config("spark.sql.extensions", "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions")
                .config("spark.sql.catalog.lake", "org.apache.paimon.spark.SparkCatalog")
                .config("spark.sql.catalog.lake.warehouse", arguments[1])
                .getOrCreate();
        spark.read().format("iceberg").load(arguments[2]).createOrReplaceTempView("accrue");
        Reader[] readers = {
            new Reader(spark, "lake.default.orders", RANKS, "%s"), new Reader(spark, "accrue", TIMES, RANK_OF_TIME)
        };
        // Hashing comes first, so that it warms the JIT compiler up.
        Row[] digests = Arrays.stream(readers).map(Reader::digest).toArray(Row[]::new);
        for (int round = 0; round < Integer.parseInt(arguments[0]); round++) {
            Arrays.stream(readers).forEach(Reader::scan);
        }
        for (int i = 0; i < readers.length; i++) {
            System.out.println(readers[i].leastNanos / 1e9 + " " + readers[i].leastCpuNanos / 1e9 + " " + digests[i].mkString(" "));
        }
        System.exit(0);
    }

    private void scan() {
        long start = System.nanoTime();
        long cpu = SYSTEM.getProcessCpuTime();
        spark.sql("SELECT %s, %s FROM %s".formatted(VALUES, String.join(", ", milestones), table))
                .write().format("noop").mode("append").save();
        leastNanos = Math.min(leastNanos, System.nanoTime() - start);
        leastCpuNanos = Math.min(leastCpuNanos, SYSTEM.getProcessCpuTime() - cpu);
    }

    /** Leaves out rows whose create event has not come, as accrue holds those back. The hash would pass over a null. */
    private Row digest() {
        String[] ranks = Arrays.stream(milestones)
                .map(column -> "coalesce(" + rankFormat.formatted(column) + ", 0)")
                .toArray(String[]::new);
        return spark.sql("SELECT count(*), bit_xor(xxhash64(%s, %s)) FROM %s WHERE %s IS NOT NULL"
                        .formatted(VALUES, String.join(", ", ranks), table, milestones[0]))
                .first();
    }
}
