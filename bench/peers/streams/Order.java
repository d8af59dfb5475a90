import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Arrays;
import java.util.StringJoiner;
import org.apache.kafka.streams.KeyValue;

/**
 * Events and rows as bytes, merged without being deserialized.
 * An event is a milestone's number and a rank. A row is eight ranks, with 0 for none. The create event's details follow.
 */
final class Order {
    static final String HEADER = "order_id,create_time,pay_time,shop_confirm_time,out_stock_time,ship_time,"
            + "delivery_time,sign_time,finish_time,user_id,shop_id,item_id,order_amount,pay_amount,buy_qty,city_code";

    private static final JsonFactory JSON = new JsonFactory();
    private static final int MILESTONES = 8;
    private static final int EVENT_BYTES = 1 + Long.BYTES;
    private static final int ROW_BYTES = MILESTONES * Long.BYTES;

    private Order() {}

    static byte[] empty() {
        return new byte[ROW_BYTES];
    }

    static KeyValue<Long, byte[]> parse(byte[] record) {
        long order = 0, user = 0, shop = 0, item = 0, cents = 0, paidCents = 0, rank = 0;
        int quantity = 0, milestone = 0;
        byte[] city = {};
        try (JsonParser json = JSON.createParser(record)) {
            json.nextToken();
            for (String name; (name = json.nextFieldName()) != null; ) {
                json.nextToken();
                switch (name) {
                    case "order_id" -> order = json.getLongValue();
                    case "user_id" -> user = json.getLongValue();
                    case "shop_id" -> shop = json.getLongValue();
                    case "item_id" -> item = json.getLongValue();
                    case "city_code" -> city = json.getText().getBytes(StandardCharsets.UTF_8);
                    case "order_amount" -> cents = json.getDecimalValue().movePointRight(2).longValue();
                    case "pay_amount" -> paidCents = json.getDecimalValue().movePointRight(2).longValue();
                    case "buy_qty" -> quantity = json.getIntValue();
                    default -> {
                        int timed = milestoneTimedBy(name);
                        if (timed < 0) {
                            json.skipChildren();
                        } else {
                            milestone = timed;
                            rank = Rank.of(json.getText().getBytes(StandardCharsets.ISO_8859_1));
                        }
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        int detailBytes = milestone == 0 ? 5 * Long.BYTES + Integer.BYTES + city.length : 0;
        ByteBuffer event = ByteBuffer.allocate(EVENT_BYTES + detailBytes).put((byte) milestone).putLong(rank);
        if (milestone == 0) {
            event.putLong(user).putLong(shop).putLong(item).putLong(cents).putLong(paidCents).putInt(quantity).put(city);
        }
        return KeyValue.pair(order, event.array());
    }

    static byte[] merge(byte[] row, byte[] event) {
        int at = event[0] * Long.BYTES;
        long rank = ByteBuffer.wrap(event).getLong(1), best = ByteBuffer.wrap(row).getLong(at);
        if (best != 0 && best > rank) {
            return row;
        }
        int detailBytes = event.length - EVENT_BYTES;
        byte[] merged = Arrays.copyOf(row, detailBytes > 0 ? ROW_BYTES + detailBytes : row.length);
        System.arraycopy(event, 1, merged, at, Long.BYTES);
        System.arraycopy(event, EVENT_BYTES, merged, ROW_BYTES, detailBytes);
        return merged;
    }

    static String line(long order, byte[] bytes) {
        ByteBuffer row = ByteBuffer.wrap(bytes);
        StringJoiner cells = new StringJoiner(",").add(Long.toString(order));
        for (int i = 0; i < MILESTONES; i++) {
            long rank = row.getLong();
            cells.add(rank == 0 ? "" : Instant.ofEpochSecond(Rank.epochSecond(rank)).toString().replace("Z", ""));
        }
        for (int scale : new int[] {0, 0, 0, 2, 2}) {
            cells.add(BigDecimal.valueOf(row.getLong(), scale).toPlainString());
        }
        return cells.add(Integer.toString(row.getInt())).add(StandardCharsets.UTF_8.decode(row)).toString();
    }

    private static int milestoneTimedBy(String field) {
        return switch (field) {
            case "create_time" -> 0;
            case "pay_time" -> 1;
            case "confirm_time" -> 2;
            case "out_stock_time" -> 3;
            case "ship_time" -> 4;
            case "delivery_time" -> 5;
            case "sign_time" -> 6;
            case "finish_time" -> 7;
            default -> -1;
        };
    }
}
