import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Clients that outlive a test, as a framework's do. A line of input is a client's name and an argument: a value for a
 * producer, and for a consumer the last value to read. The answer is "ok", the values or an exception, and a NUL.
 */
public final class Survivor {
    private static final String TOPIC = "orders";

    private final String bootstrap;
    private final Map<String, KafkaProducer<String, String>> producers = new HashMap<>();
    private final Map<String, KafkaConsumer<String, String>> consumers = new HashMap<>();

    private Survivor(String bootstrap) {
        this.bootstrap = bootstrap;
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        var survivor = new Survivor(args[0]);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            System.out.print(survivor.answer(words[0], words[1]) + "\0");
            System.out.flush();
        }
    }

    private String answer(String client, String value) throws InterruptedException {
        try {
            return switch (client) {
                case "idempotent", "transactional" -> write(client, value);
                default -> readUpTo(client, value);
            };
        } catch (KafkaException | ExecutionException e) {
            return e.toString();
        }
    }

    private String write(String client, String value) throws ExecutionException, InterruptedException {
        var producer = producers.computeIfAbsent(client, this::newProducer);
        boolean transactional = client.equals("transactional");
        if (transactional) {
            producer.beginTransaction();
        }
        producer.send(new ProducerRecord<>(TOPIC, value)).get();
        if (transactional) {
            producer.commitTransaction();
        }
        return "ok";
    }

    private String readUpTo(String client, String last) {
        var consumer = consumers.computeIfAbsent(client, this::newConsumer);
        var values = new ArrayList<String>();
        while (!values.contains(last)) {
            consumer.poll(Duration.ofMillis(100)).forEach(r -> values.add(r.value()));
        }
        try {
            if (!client.equals("assigned")) {
                consumer.commitSync();
            }
        } catch (KafkaException e) {
            values.add(e.toString());
        }
        return String.join(" ", values);
    }

    private KafkaProducer<String, String> newProducer(String name) {
        var settings = new HashMap<String, Object>(Map.of("bootstrap.servers", bootstrap, "client.id", name));
        if (name.equals("transactional")) {
            settings.put("transactional.id", name);
        }
        var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        if (name.equals("transactional")) {
            producer.initTransactions();
        }
        return producer;
    }

    /** The name is "assigned", or that of a group protocol. */
    private KafkaConsumer<String, String> newConsumer(String name) {
        var settings = new HashMap<String, Object>(Map.of(
                "bootstrap.servers", bootstrap, "client.id", name, "isolation.level", "read_committed",
                "auto.offset.reset", "earliest", "enable.auto.commit", false, "fetch.max.wait.ms", 50));
        if (!name.equals("assigned")) {
            settings.putAll(Map.of("group.id", name, "group.protocol", name));
        }
        if (name.equals("classic")) { // as Spring has it
            settings.put("auto.offset.reset", "latest");
        }
        var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        if (name.equals("classic")) {
            consumer.commitSync(Map.of(new TopicPartition(TOPIC, 0), new OffsetAndMetadata(0)));
        }
        if (name.equals("assigned")) {
            consumer.assign(List.of(new TopicPartition(TOPIC, 0)));
        } else {
            consumer.subscribe(List.of(TOPIC));
        }
        return consumer;
    }
}
