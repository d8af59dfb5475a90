import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.ScalarFunction;

/** rank_of(text), on Flink's internal type so that nothing is converted. */
public final class RankOf extends ScalarFunction {
    public Long eval(@DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData text) {
        if (text == null) {
            return null;
        }
        Marks.start();
        return Rank.of(text.toBytes());
    }
}
