import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/** Larger write buffers and a larger block cache than the defaults. Bloom filters are on already. */
public final class RocksTuning implements RocksDBConfigSetter {
    private final Cache cache = new LRUCache(256L << 20);

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
        options.setTableFormatConfig(((BlockBasedTableConfig) options.tableFormatConfig()).setBlockCache(cache));
        options.setWriteBufferSize(64L << 20);
    }

    @Override
    public void close(String store, Options options) {
        cache.close();
    }
}
