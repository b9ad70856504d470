import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import ksim.junit.EmbeddedKsim;
import ksim.junit.Ksim;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.springframework.kafka.test.EmbeddedKafkaBroker;
import org.springframework.kafka.test.context.EmbeddedKafka;

/**
 * Times a test class from its start until a consumer has read what a producer wrote. Each sample is a new JVM, which
 * runs the class twice. The property rounds sets the number of samples.
 */
class FirstRead {
  private static final String RESULT = "millis ";
  private static final List<Class<?>> TARGETS =
      List.of(OnRunningCluster.class, OnKsim.class, OnFreshKsim.class, OnEmbeddedKafka.class);
  private static long readAt;

  @EmbeddedKsim(topics = "orders", brokers = 1)
  static class OnKsim {
    @Test
    void test(Ksim ksim) throws Exception {
      writeAndRead(ksim.getBootstrapServers());
    }
  }

  /** Gets a new temporary folder, as on a new machine, so that it has to unpack the command. */
  static class OnFreshKsim extends OnKsim {}

  /** The floor: what JUnit and the Kafka client take by themselves. */
  static class OnRunningCluster {
    @Test
    void test() throws Exception {
      writeAndRead(System.getProperty("running"));
    }
  }

  @EmbeddedKafka(topics = "orders", partitions = 1)
  static class OnEmbeddedKafka {
    @Test
    void test(EmbeddedKafkaBroker kafka) throws Exception {
      writeAndRead(kafka.getBrokersAsString());
    }
  }

  private static void writeAndRead(String bootstrap) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "auto.offset.reset", "earliest");
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      producer.send(new ProducerRecord<>("orders", "tea")).get();
      consumer.assign(List.of(new TopicPartition("orders", 0)));
      assertEquals("tea", consumer.poll(Duration.ofMinutes(1)).iterator().next().value());
      readAt = System.nanoTime();
    }
  }

  public static void main(String[] arguments) {
    Launcher launcher = LauncherFactory.create();
    for (int run = 0; run < 2; run++) {
      var request = LauncherDiscoveryRequestBuilder.request().selectors(selectClass(arguments[0])).build();
      TestPlan plan = launcher.discover(request);
      var listener = new SummaryGeneratingListener();
      long start = System.nanoTime();
      launcher.execute(plan, listener);
      listener.getSummary().getFailures().forEach(failure -> failure.getException().printStackTrace(System.out));
      if (listener.getSummary().getTestsSucceededCount() == 1) {
        System.out.println(RESULT + Duration.ofNanos(readAt - start).toMillis());
      }
    }
    System.exit(0);
  }

  private static List<Long> sample(Class<?> target, Ksim running, Path folder) throws Exception {
    String temporary = target == OnFreshKsim.class
        ? Files.createTempDirectory(folder, "").toString() : System.getProperty("java.io.tmpdir");
    Process jvm = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-cp",
        System.getProperty("java.class.path"), "-Drunning=" + running.getBootstrapServers(),
        "-Djava.io.tmpdir=" + temporary, "FirstRead", target.getName()).redirectErrorStream(true).start();
    List<String> output = jvm.inputReader().lines().toList();
    jvm.waitFor();
    List<Long> millis = output.stream().filter(line -> line.startsWith(RESULT))
        .map(line -> Long.valueOf(line.substring(RESULT.length()))).toList();
    assertEquals(2, millis.size(), String.join("\n", output));
    return millis;
  }

  private static long median(List<List<Long>> samples, int run) {
    return samples.stream().map(sample -> sample.get(run)).sorted().toList().get(samples.size() / 2);
  }

  @Test
  void compare(@TempDir Path folder) throws Exception {
    Map<Class<?>, List<List<Long>>> samples = new LinkedHashMap<>();
    for (int round = 0; round < Integer.getInteger("rounds", 5); round++) {
      try (Ksim running = Ksim.builder().brokers(1).topics("orders").start()) {
        for (Class<?> target : TARGETS) {
          samples.computeIfAbsent(target, unused -> new ArrayList<>()).add(sample(target, running, folder));
        }
      }
    }
    System.out.println("| To a first read | A JVM's first class | Times faster | Its second | Times faster |");
    System.out.println("|---|---|---|---|---|");
    samples.forEach((target, own) -> {
      System.out.print("| " + target.getSimpleName() + " |");
      for (int run = 0; run < 2; run++) {
        long millis = median(own, run);
        System.out.printf(" %d ms | %.1f |", millis, (double) median(samples.get(OnEmbeddedKafka.class), run) / millis);
      }
      System.out.println();
    });
  }
}
