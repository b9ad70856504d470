import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** One job of Kafka's Java client in the client matrix. conformance/README.md has the protocol. */
public final class Client {
    private static final Duration POLL = Duration.ofMillis(100);

    private final BufferedReader input;
    private final PrintStream output;
    private final Map<String, String> settings = new HashMap<>();

    private Client(Socket connection) throws IOException {
        input = new BufferedReader(new InputStreamReader(connection.getInputStream(), StandardCharsets.UTF_8));
        output = new PrintStream(connection.getOutputStream(), true, StandardCharsets.UTF_8);
        for (String setting : input.readLine().split("\t")) {
            String[] pair = setting.split("=", 2);
            settings.put(pair[0], pair[1]);
        }
    }

    public static void main(String[] args) throws IOException {
        var server = new ServerSocket(0, 100, InetAddress.getByName("127.0.0.1"));
        System.out.println(server.getLocalPort());
        inBackground(() -> {
            while (true) {
                Socket connection = server.accept();
                inBackground(() -> new Client(connection).run());
            }
        });
        System.in.readAllBytes();
        System.exit(0);
    }

    private static Future<Object> inBackground(Callable<Object> work) {
        var task = new FutureTask<>(work);
        new Thread(task).start();
        return task;
    }

    private Object run() {
        try (output) {
            try {
                switch (settings.get("role")) {
                    case "produce" -> produce();
                    case "consume" -> consume();
                    default -> transact();
                }
                output.println("done");
            } catch (IOException | InterruptedException | ExecutionException | RuntimeException failure) {
                output.println("failed: " + failure + ", caused by " + failure.getCause());
            }
        }
        return null;
    }

    private Map<String, Object> config(Map<String, Object> ofRole) {
        Map<String, Object> config = new HashMap<>(ofRole);
        config.put("bootstrap.servers", settings.get("bootstrap"));
        if (!settings.get("mechanism").isEmpty()) {
            config.putAll(Login.config(settings.get("mechanism"), settings.get("secret"), settings.get("ca")));
        }
        return config;
    }

    private KafkaProducer<String, String> producer(Map<String, Object> ofRole) {
        return new KafkaProducer<>(config(ofRole), new StringSerializer(), new StringSerializer());
    }

    private KafkaConsumer<String, String> member() {
        var config = config(Map.of(
                "group.id", settings.get("group"), "group.protocol", settings.get("protocol"),
                "isolation.level", settings.get("isolation"),
                "auto.offset.reset", "earliest", "enable.auto.commit", false));
        var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(settings.get("topic")));
        return consumer;
    }

    private KafkaConsumer<String, String> loner() {
        var consumer = new KafkaConsumer<>(config(Map.of()), new StringDeserializer(), new StringDeserializer());
        var partition = new TopicPartition(settings.get("topic"), 0);
        consumer.assign(List.of(partition));
        consumer.seek(partition, 0);
        return consumer;
    }

    private void report(int partition, long offset, String value) {
        output.println(partition + " " + offset + " " + value);
    }

    private void produce() throws IOException, InterruptedException, ExecutionException {
        try (var producer = producer(Map.of("acks", settings.get("acks"), "compression.type", settings.get("codec")))) {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] words = line.split(" ");
                send(producer, Arrays.stream(words).skip(1)
                        .map(value -> new ProducerRecord<String, String>(
                                settings.get("topic"), Integer.valueOf(words[0]), null, value))
                        .toList());
            }
        }
    }

    private void send(KafkaProducer<String, String> producer, List<ProducerRecord<String, String>> records)
            throws InterruptedException, ExecutionException {
        List<Future<RecordMetadata>> results = records.stream().map(producer::send).toList();
        for (int i = 0; i < records.size(); i++) {
            RecordMetadata stored = results.get(i).get();
            report(stored.partition(), stored.offset(), records.get(i).value());
        }
    }

    private void consume() {
        Future<Object> endOfInput = inBackground(input::readLine);
        if (settings.get("protocol").equals("share")) {
            share(endOfInput);
            return;
        }
        boolean inGroup = !settings.get("group").isEmpty();
        try (var consumer = inGroup ? member() : loner()) {
            while (!endOfInput.isDone()) {
                consumer.poll(POLL).forEach(r -> report(r.partition(), r.offset(), r.value()));
            }
            if (inGroup) {
                consumer.commitSync();
            }
        }
    }

    /** Each poll accepts the records of the one before it. */
    private void share(Future<Object> endOfInput) {
        var config = config(Map.of("group.id", settings.get("group")));
        try (var consumer = new KafkaShareConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(settings.get("topic")));
            while (!endOfInput.isDone()) {
                consumer.poll(POLL).forEach(r -> report(r.partition(), r.offset(), r.value()));
            }
            consumer.commitSync();
        }
    }

    private void transact() throws IOException, InterruptedException, ExecutionException {
        try (var producer = producer(Map.of("transactional.id", "billing")); var consumer = member()) {
            producer.initTransactions();
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                switch (line) {
                    case "commit" -> producer.commitTransaction();
                    case "abort" -> producer.abortTransaction();
                    default -> copy(consumer, producer, Integer.parseInt(line.split(" ")[1]));
                }
            }
        }
    }

    private void copy(KafkaConsumer<String, String> consumer, KafkaProducer<String, String> producer, int count)
            throws InterruptedException, ExecutionException {
        List<ProducerRecord<String, String>> copies = new ArrayList<>();
        Map<TopicPartition, OffsetAndMetadata> positions = new HashMap<>();
        while (copies.size() < count) {
            var records = consumer.poll(POLL);
            records.forEach(r -> copies.add(new ProducerRecord<>("invoices", r.partition(), null, r.value())));
            positions.putAll(records.nextOffsets());
        }
        producer.beginTransaction();
        producer.sendOffsetsToTransaction(positions, consumer.groupMetadata());
        send(producer, copies);
    }
}
