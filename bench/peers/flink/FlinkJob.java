import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;

/**
 * Arguments: SQL-FOLDER SCRATCH-FOLDER keep-rows|discard-rows pivot|paimon|paimon-history [NAME=VALUE ...]
 *
 * <p>A name such as ${folder} is replaced in the SQL. Any other is a setting of Flink's.
 */
public final class FlinkJob {
    private static final Map<Object, String> ROWS = new ConcurrentHashMap<>();

    private final Path scripts;
    private final Path folder;
    private final Configuration settings = new Configuration();
    private final Map<String, String> variables = new HashMap<>();
    private StreamExecutionEnvironment streams;
    private StreamTableEnvironment tables;

    private FlinkJob(String[] arguments) {
        scripts = Path.of(arguments[0]);
        folder = Path.of(arguments[1]);
        for (int i = 4; i < arguments.length; i++) {
            String[] pair = arguments[i].split("=", 2);
            if (pair[0].startsWith("${")) {
                variables.put(pair[0], pair[1]);
            } else {
                settings.setString(pair[0], pair[1]);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        FlinkJob job = new FlinkJob(arguments);
        boolean keep = arguments[2].equals("keep-rows");
        switch (arguments[3]) {
            case "pivot" -> job.pivot(keep);
            case "paimon" -> job.paimon(keep);
            case "paimon-history" -> job.open(EnvironmentSettings.inBatchMode(), "paimon.sql", "history.sql");
            default -> throw new IllegalArgumentException("no job is named " + arguments[3]);
        }
        System.exit(0);
    }

    private void pivot(boolean keep) throws Exception {
        open(EnvironmentSettings.inStreamingMode(), "events.sql", "pivot.sql");
        if (keep) {
            saveRows(ChangelogMode.upsert());
        } else {
            tables.from("orders").executeInsert(TableDescriptor.forConnector("blackhole").build()).await();
        }
        Marks.stop();
    }

    private void paimon(boolean keep) throws Exception {
        open(EnvironmentSettings.inStreamingMode(), "events.sql", "paimon.sql");
        tables.executeSql("INSERT INTO lake.`default`.orders SELECT * FROM events").await();
        Marks.stop();
        if (keep) {
            settings.setString("execution.runtime-mode", "batch");
            open(EnvironmentSettings.inBatchMode(), "paimon.sql");
            saveRows(ChangelogMode.insertOnly());
        }
    }

    private void open(EnvironmentSettings mode, String... names) throws IOException {
        streams = StreamExecutionEnvironment.getExecutionEnvironment(settings);
        tables = StreamTableEnvironment.create(streams, mode);
        tables.createTemporarySystemFunction("rank_of", RankOf.class);
        tables.createTemporarySystemFunction("time_of", TimeOf.class);
        for (String name : names) {
            for (String statement : Files.readString(scripts.resolve(name)).split(";\n")) {
                for (Map.Entry<String, String> variable : variables.entrySet()) {
                    statement = statement.replace(variable.getKey(), variable.getValue());
                }
                tables.executeSql(statement);
            }
        }
    }

    /** The cluster runs in this JVM, so its tasks can leave each order's last version in a static map. */
    private void saveRows(ChangelogMode changes) throws Exception {
        Table orders = tables.from("orders");
        tables.toChangelogStream(orders, Schema.derived(), changes)
                .filter(row -> ROWS.put(row.getField(0), line(row)) == null)
                .sinkTo(new DiscardingSink<>());
        streams.execute();
        try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(folder.resolve("rows.csv")))) {
            out.println(String.join(",", orders.getResolvedSchema().getColumnNames()));
            ROWS.values().forEach(out::println);
        }
    }

    private static String line(Row row) {
        StringJoiner cells = new StringJoiner(",");
        for (int i = 0; i < row.getArity(); i++) {
            Object cell = row.getField(i);
            cells.add(cell instanceof LocalDateTime time
                    ? DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time)
                    : Objects.toString(cell, ""));
        }
        return cells.toString();
    }
}
