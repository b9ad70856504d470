import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;

/**
 * Counts the values of the topic "words" exactly once in a RocksDB store, and writes each new count to "counts".
 * The arguments are the brokers, the state directory and further settings as NAME=VALUE. It answers each line of input
 * with the store, as {a=1, b=2}, and a NUL, and closes at the end of input.
 */
public final class WordCount {
    private static final String STORE = "totals";

    private WordCount() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        var config = new Properties();
        config.putAll(Map.of(
                "application.id", "wordcount",
                "bootstrap.servers", args[0],
                "state.dir", args[1],
                "processing.guarantee", "exactly_once_v2",
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class,
                // Without a cache every word gives one count, so a repeat or a gap shows.
                "statestore.cache.max.bytes", 0));
        for (int i = 2; i < args.length; i++) {
            String[] setting = args[i].split("=", 2);
            config.put(setting[0], setting[1]);
        }
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try (var streams = new KafkaStreams(topology(), config)) {
            streams.start();
            while (input.readLine() != null) {
                System.out.print(totals(streams) + "\0");
                System.out.flush();
            }
        }
    }

    private static Topology topology() {
        var builder = new StreamsBuilder();
        builder.<String, String>stream("words")
                .groupBy((key, word) -> word)
                .count(Materialized.as(STORE))
                .toStream()
                .mapValues(count -> Long.toString(count))
                .to("counts");
        return builder.build();
    }

    private static Map<String, Long> totals(KafkaStreams streams) throws InterruptedException {
        while (streams.state() == KafkaStreams.State.REBALANCING) {
            Thread.sleep(20);
        }
        ReadOnlyKeyValueStore<String, Long> store =
                streams.store(StoreQueryParameters.fromNameAndType(STORE, QueryableStoreTypes.keyValueStore()));
        Map<String, Long> totals = new TreeMap<>();
        try (var entries = store.all()) {
            entries.forEachRemaining(entry -> totals.put(entry.key, entry.value));
        }
        return totals;
    }
}
