import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's Java client in the client matrix. conformance/README.md has the protocol. */
public final class Client {
    private Client() {}

    public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
        switch (args[0]) {
            case "produce" -> produce();
            case "consume" -> consume();
            default -> throw new IllegalArgumentException("unknown role " + args[0]);
        }
    }

    private static String setting(String name) {
        return System.getenv("CLIENT_" + name);
    }

    private static Map<String, Object> config(Map<String, Object> ofRole) {
        Map<String, Object> config = new HashMap<>(ofRole);
        config.put("bootstrap.servers", setting("BOOTSTRAP"));
        return config;
    }

    private static void report(int partition, long offset, String value) {
        System.out.println(partition + " " + offset + " " + value);
    }

    private static void produce() throws IOException, InterruptedException, ExecutionException {
        var config = config(Map.of("acks", setting("ACKS"), "compression.type", setting("CODEC")));
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                List<String> words = Arrays.asList(line.split(" "));
                send(producer, Integer.parseInt(words.get(0)), words.subList(1, words.size()));
            }
        }
    }

    private static void send(KafkaProducer<String, String> producer, int partition, List<String> values)
            throws InterruptedException, ExecutionException {
        List<Future<RecordMetadata>> results = new ArrayList<>();
        for (String value : values) {
            results.add(producer.send(new ProducerRecord<>(setting("TOPIC"), partition, null, value)));
        }
        for (int i = 0; i < values.size(); i++) {
            RecordMetadata stored = results.get(i).get();
            report(stored.partition(), stored.offset(), values.get(i));
        }
    }

    private static void consume() {
        var config = config(Map.of(
                "group.id", setting("GROUP"), "group.protocol", setting("PROTOCOL"),
                "auto.offset.reset", "earliest", "enable.auto.commit", false));
        var endOfInput = new FutureTask<>(System.in::readAllBytes);
        var watcher = new Thread(endOfInput);
        watcher.setDaemon(true);
        watcher.start();
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(setting("TOPIC")));
            while (!endOfInput.isDone()) {
                consumer.poll(Duration.ofMillis(100)).forEach(r -> report(r.partition(), r.offset(), r.value()));
            }
            consumer.commitSync();
        }
    }
}
