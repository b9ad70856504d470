import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Keeps each item's latest value from the topic "stock" in a store, and answers queries from it. */
public final class StockService implements AutoCloseable {
    private static final String STORE = "levels";
    private static final Duration PAUSE = Duration.ofMillis(50);

    private final KafkaStreams streams;

    public StockService(String brokers) {
        var builder = new StreamsBuilder();
        builder.<String, String>stream("stock").toTable(Materialized.as(Stores.inMemoryKeyValueStore(STORE)));
        var config = new Properties();
        config.putAll(Map.of(
                "application.id", "shop",
                "bootstrap.servers", brokers,
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class,
                // These two only make the test quick.
                "commit.interval.ms", 100,
                "heartbeat.interval.ms", 100));
        streams = new KafkaStreams(builder.build(), config);
        streams.start();
    }

    /** The readiness check. A process that is up cannot answer while it restores or rebalances. */
    public boolean isReady() {
        return streams.state() == KafkaStreams.State.RUNNING;
    }

    /** Asks once, and throws InvalidStateStoreException while the store is away. */
    public String level(String item) {
        ReadOnlyKeyValueStore<String, String> store =
                streams.store(StoreQueryParameters.fromNameAndType(STORE, QueryableStoreTypes.keyValueStore()));
        return store.get(item);
    }

    /** Asks until the store answers, but no longer than patience: its changelog may never come back. */
    public String level(String item, Duration patience) throws InterruptedException, TimeoutException {
        long deadline = System.nanoTime() + patience.toNanos();
        while (true) {
            try {
                return level(item);
            } catch (InvalidStateStoreException away) {
                if (System.nanoTime() - deadline > 0) {
                    throw new TimeoutException("no answer within " + patience + ": " + away.getMessage());
                }
                Thread.sleep(PAUSE.toMillis());
            }
        }
    }

    @Override
    public void close() {
        streams.close(Duration.ofSeconds(10));
    }
}
