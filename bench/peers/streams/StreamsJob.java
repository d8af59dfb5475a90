import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import java.util.regex.Pattern;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.QueryableStoreTypes;

/** Arguments: EVENTS SCRATCH-FOLDER keep-rows|discard-rows [SETTING=VALUE ...] */
public final class StreamsJob {
    private static final String STORE = "orders";
    private static final LongAdder MERGED = new LongAdder();

    private StreamsJob() {}

    public static void main(String[] arguments) throws Exception {
        long events = Long.parseLong(arguments[0]);
        Properties settings = new Properties();
        for (int i = 3; i < arguments.length; i++) {
            String[] setting = arguments[i].split("=", 2);
            settings.put(setting[0], setting[1]);
        }
        int threads = Integer.parseInt(settings.getProperty("num.stream.threads"));
        KafkaStreams streams = new KafkaStreams(topology(threads), settings);
        streams.start();
        while (MERGED.sum() < events) {
            if (streams.state().hasStartedOrFinishedShuttingDown()) {
                throw new IllegalStateException("Kafka Streams stopped after " + MERGED.sum() + " events");
            }
            Thread.sleep(10);
        }
        Marks.stop();
        if (arguments[2].equals("keep-rows")) {
            saveRows(streams, Path.of(arguments[1], "rows.csv"));
        }
        Runtime.getRuntime().halt(0); // closing would only write out caches that nobody reads
    }

    private static Topology topology(int threads) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(Pattern.compile("dwd_.*_di"), Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
                .map((key, record) -> {
                    Marks.start();
                    return Order.parse(record);
                })
                .repartition(Repartitioned.with(Serdes.Long(), Serdes.ByteArray()).withNumberOfPartitions(threads))
                .groupByKey()
                .aggregate(
                        Order::empty,
                        (order, event, row) -> {
                            MERGED.increment();
                            return Order.merge(row, event);
                        },
                        Materialized.<Long, byte[], KeyValueStore<Bytes, byte[]>>as(STORE)
                                .withKeySerde(Serdes.Long())
                                .withValueSerde(Serdes.ByteArray()));
        return builder.build();
    }

    private static void saveRows(KafkaStreams streams, Path file) throws IOException {
        var store = streams.store(
                StoreQueryParameters.fromNameAndType(STORE, QueryableStoreTypes.<Long, byte[]>keyValueStore()));
        try (var rows = store.all(); PrintWriter out = new PrintWriter(Files.newBufferedWriter(file))) {
            out.println(Order.HEADER);
            rows.forEachRemaining(row -> out.println(Order.line(row.key, row.value)));
        }
    }
}
