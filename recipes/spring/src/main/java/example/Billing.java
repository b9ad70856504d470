package example;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;

/** Writes one invoice for each order. An order that fails twice goes to orders-dlt. */
@SpringBootApplication
@EnableScheduling
class Billing {
  private final KafkaTemplate<String, String> kafka;

  Billing(KafkaTemplate<String, String> kafka) {
    this.kafka = kafka;
  }

  @RetryableTopic(attempts = "2")
  @KafkaListener(topics = "orders")
  void bill(String order) {
    if (order.equals("unicorn")) {
      throw new IllegalArgumentException("there is no price for " + order);
    }
    kafka.send("invoices", "invoice for " + order);
  }
}
