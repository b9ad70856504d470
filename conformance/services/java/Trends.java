import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/** Keeps a running count of each word in searches, exactly once, with Kafka Streams. */
final class Trends {
    public static void main(String[] arguments) {
        Mistake mistake = Mistake.from(arguments, "at-least-once", "no-changelog");
        var settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "trends");
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, System.getenv("KAFKA_BOOTSTRAP_SERVERS"));
        settings.put(StreamsConfig.STATE_DIR_CONFIG, Path.of(System.getenv("KSIM_DIR"), "state-" + System.getenv("KSIM_INSTANCE")).toString());
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.GROUP_PROTOCOL_CONFIG, System.getProperty("group.protocol", "classic"));
        if (!mistake.is("at-least-once")) {
            settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        }

        var streams = new KafkaStreams(topology(mistake), settings);
        streams.setStateListener((state, previous) -> {
            if (state == KafkaStreams.State.ERROR) {
                Runtime.getRuntime().halt(1);
            }
        });
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }

    private static Topology topology(Mistake mistake) {
        // Without a cache every count is written, and not only the latest at each commit.
        var store = Materialized.<String, Long>as(Stores.inMemoryKeyValueStore("counts")).withCachingDisabled();
        var builder = new StreamsBuilder();
        builder.<String, String>stream("searches")
                .flatMapValues(search -> List.of(search.split(" ")))
                .groupBy((key, word) -> word)
                .count(mistake.is("no-changelog") ? store.withLoggingDisabled() : store)
                .toStream()
                .mapValues(count -> Long.toString(count))
                .to("trends");
        return builder.build();
    }
}
