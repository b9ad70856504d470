package example;

import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class OutageTest {
  @RegisterExtension
  final Ksim ksim = new Ksim("--topic", "orders", "--set", "min.insync.replicas=2");

  private KafkaProducer<String, String> producer() {
    return new KafkaProducer<>(
        Map.of("bootstrap.servers", ksim.bootstrap()), new StringSerializer(), new StringSerializer());
  }

  @Test
  void skipTheOutage() throws Exception {
    try (var producer = producer()) {
      producer.send(new ProducerRecord<>("orders", "a")).get();
    }
    ksim.run("wipe leader:orders/0", "settle"); // the election, in no real time
    ksim.run("expect audit acknowledged=1 lost=0");
  }

  @Test
  void liveThroughTheOutage() throws Exception {
    try (var producer = producer()) {
      producer.send(new ProducerRecord<>("orders", "a")).get();
      ksim.run("kill leader:orders/0");
      producer.send(new ProducerRecord<>("orders", "b")).get(); // it retries for the 9 s until the election
    }
    ksim.run("expect partition orders/0 values=a,b", "expect audit skipped-outages=0");
  }

  @Test
  void anUnmetCheckFailsTheTest() {
    assertThrows(AssertionError.class, () -> ksim.run("expect audit acknowledged=1"));
  }
}
