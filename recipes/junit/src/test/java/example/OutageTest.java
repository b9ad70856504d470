package example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import ksim.junit.EmbeddedKsim;
import ksim.junit.Ksim;
import ksim.junit.KsimRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

@EmbeddedKsim(topics = "orders", settings = "min.insync.replicas=2")
class OutageTest {
  private static KafkaProducer<String, String> producer(Ksim ksim) {
    return new KafkaProducer<>(
        Map.of("bootstrap.servers", ksim.getBootstrapServers()), new StringSerializer(), new StringSerializer());
  }

  @Test
  void skipTheOutage(Ksim ksim) throws Exception {
    try (var producer = producer(ksim)) {
      producer.send(new ProducerRecord<>("orders", "a")).get();
    }
    ksim.run("wipe leader:orders/0", "settle"); // the election, in no real time
    assertEquals("a", ksim.records("orders").get(0).value());
    ksim.assertClean();
  }

  @Test
  void liveThroughTheOutage(Ksim ksim) throws Exception {
    try (var producer = producer(ksim)) {
      producer.send(new ProducerRecord<>("orders", "a")).get();
      ksim.run("kill leader:orders/0");
      producer.send(new ProducerRecord<>("orders", "b")).get(); // it retries for the 9 s until the election
    }
    assertEquals(List.of("a", "b"), ksim.records("orders").stream().map(KsimRecord::value).toList());
    ksim.run("expect audit skipped-outages=0");
  }

  @Test
  void withoutTheAnnotation() {
    try (Ksim ksim = Ksim.builder().brokers(1).topics("orders").start()) {
      ksim.seed("orders", KsimRecord.of("k1", "tea").withHeader("source", "web"));
      KsimRecord order = ksim.awaitRecord("orders", record -> "k1".equals(record.key()));
      assertEquals("web", order.header("source"));
    }
  }
}
