import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.ScalarFunction;

/** time_of(rank), which undoes rank_of. */
public final class TimeOf extends ScalarFunction {
    public @DataTypeHint(value = "TIMESTAMP(0)", bridgedTo = TimestampData.class) TimestampData eval(Long rank) {
        return rank == null ? null : TimestampData.fromEpochMillis(Rank.epochSecond(rank) * 1000);
    }
}
