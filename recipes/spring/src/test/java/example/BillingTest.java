package example;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import ksim.junit.EmbeddedKsim;
import ksim.junit.Ksim;
import ksim.junit.KsimRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest
@EmbeddedKsim(topics = {"orders", "invoices"}, settings = {"default.replication.factor=3", "min.insync.replicas=2"})
class BillingTest {
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  @Autowired Ksim ksim;

  @BeforeEach
  void clear() {
    ksim.clear();
  }

  @Test
  void billsAnOrder() {
    ksim.seed("orders", KsimRecord.of("tea"));
    assertThat(ksim.awaitRecords("invoices", 1, PATIENCE)).map(KsimRecord::value).containsExactly("invoice for tea");
  }

  @Test
  void billsOnceWhenABrokerDiesInATransaction() {
    ksim.run("inject produce hold after-apply topic=invoices count=1"); // the invoice is stored, but not answered
    ksim.seed("orders", KsimRecord.of("milk"), KsimRecord.of("unicorn"), KsimRecord.of("sugar"));
    ksim.run("wait parked produce invoices/0 within=3m", "kill leader:invoices/0");

    ksim.awaitRecords("orders-dlt", 1, PATIENCE);
    ksim.awaitRecords("invoices", 2, PATIENCE);
    ksim.run("wait group billing lag=0 within=3m", "settle");
    assertThat(ksim.records("invoices")).map(KsimRecord::value)
        .containsExactly("invoice for milk", "invoice for sugar");
    assertThat(ksim.records("orders-retry")).map(KsimRecord::value).containsExactly("unicorn");
    assertThat(ksim.records("orders-dlt")).map(KsimRecord::value).containsExactly("unicorn");
    ksim.assertClean();
  }
}
