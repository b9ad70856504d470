import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.slf4j.LoggerFactory;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.EventListener;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.event.ConsumerStoppedEvent;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.FixedBackOff;

/** Writes a receipt for each order, at least once, with Spring for Kafka. What fails three times goes to orders-dlt. */
@Configuration(proxyBeanMethods = false)
@EnableKafka
class Receipts {
    private static final String SERVERS = System.getenv("KAFKA_BOOTSTRAP_SERVERS");

    public static void main(String[] arguments) {
        var context = new AnnotationConfigApplicationContext();
        context.registerBean(Mistake.class, () -> Mistake.from(arguments, "unawaited-send", "caught-exception"));
        context.register(Receipts.class, Listener.class);
        context.registerShutdownHook();
        context.refresh();
    }

    @Bean
    DefaultKafkaProducerFactory<String, String> producerFactory() {
        return new DefaultKafkaProducerFactory<>(
                Map.of("bootstrap.servers", SERVERS), new StringSerializer(), new StringSerializer());
    }

    @Bean
    KafkaTemplate<String, String> template(DefaultKafkaProducerFactory<String, String> producers) {
        return new KafkaTemplate<>(producers);
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(KafkaTemplate<String, String> template) {
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(
                Map.of("bootstrap.servers", SERVERS, "auto.offset.reset", "earliest"),
                new StringDeserializer(),
                new StringDeserializer()));
        factory.setCommonErrorHandler(new DefaultErrorHandler(new DeadLetterPublishingRecoverer(template), new FixedBackOff(100, 2)));
        return factory;
    }

    /** A container that has stopped on an error would leave the process up, and doing nothing. */
    @EventListener
    void stopped(ConsumerStoppedEvent event) {
        if (event.getReason() != ConsumerStoppedEvent.Reason.NORMAL) {
            Runtime.getRuntime().halt(1);
        }
    }

    record Listener(KafkaTemplate<String, String> template, Mistake mistake) {
        private static final ObjectMapper JSON = new ObjectMapper();

        @KafkaListener(topics = "orders", groupId = "receipts")
        void onOrder(ConsumerRecord<String, String> record) throws JsonProcessingException, ExecutionException, InterruptedException {
            JsonNode order = JSON.readTree(record.value());
            JsonNode receipt = JSON.createObjectNode()
                    .put("receiptId", UUID.randomUUID().toString())
                    .put("orderId", order.get("id").asText())
                    .put("total", order.get("cents").asInt() / 100.0)
                    .put("createdAt", Instant.now().toString());
            var sent = template.send("receipts", record.key(), receipt.toString());
            if (mistake.is("unawaited-send")) {
                return;
            }
            try {
                sent.get();
            } catch (ExecutionException e) {
                LoggerFactory.getLogger(Receipts.class).error("No receipt for {}", order.get("id"));
                if (!mistake.is("caught-exception")) {
                    throw e;
                }
            }
        }
    }
}
