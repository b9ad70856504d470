package ksim.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

@EmbeddedKsim(topics = {"orders retention.ms=-1", "invoices:2"})
class KsimTest {
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private static void assertFails(Class<? extends Throwable> type, String reason, Executable call) {
    String message = assertThrows(type, call).getMessage();
    assertTrue(message.contains(reason), message);
  }

  static List<String> values(List<KsimRecord> records) {
    return records.stream().map(KsimRecord::value).toList();
  }

  @Test
  void recordsComeBackAsTheyWereSeeded(Ksim ksim) {
    byte[] everyByte = new byte[256];
    for (int i = 0; i < everyByte.length; i++) {
      everyByte[i] = (byte) i;
    }
    List<KsimRecord> seeded = List.of(
        KsimRecord.of("cl\u00e9 \ud83c\udf75", "\"tea\" # $HOME\r\nkill 1\u2028\\").withHeader("h", "1")
            .withHeader("\u00e9 =", null).withHeader("", "").withHeader("h", "2"),
        KsimRecord.ofBytes(everyByte, everyByte).withHeaderBytes("raw", everyByte),
        KsimRecord.of("gone", null), KsimRecord.of("", ""), KsimRecord.of(null, null), KsimRecord.of("{\"error\":1}"));
    Instant time = Instant.ofEpochMilli(1_700_000_001);
    ksim.seed("orders", seeded.stream().map(record -> record.withTimestamp(time)).toList());
    ksim.seed("orders");

    List<KsimRecord> read = ksim.records("orders");
    assertEquals(seeded.size(), read.size());
    for (int i = 0; i < read.size(); i++) {
      KsimRecord want = seeded.get(i);
      assertEquals(new KsimRecord(want.keyBytes(), want.valueBytes(), want.headers(), 0, (long) i, time), read.get(i));
    }
    assertEquals("2", read.get(0).header("h"));
    assertNull(read.get(0).header("absent"));
  }

  @Test
  void seedingIsAllOrNothing(Ksim ksim) {
    KsimRecord record = KsimRecord.of("a");
    assertThrows(KsimException.class, () -> ksim.seed("invoices", record, record.withPartition(2)));
    assertThrows(KsimException.class, () -> ksim.seed("invoices value=b", record));
    ksim.seed("invoices", record.withPartition(1));
    assertEquals(List.of(1), ksim.records("invoices").stream().map(KsimRecord::partition).toList());
  }

  @Test
  void aWaitSeesRecordsThatComeLater(Ksim ksim) {
    ksim.seed("orders", KsimRecord.of("a"));
    KsimRecord match = ksim.awaitRecord("orders", record -> {
      if (record.offset() == 0) {
        ksim.seed("orders", KsimRecord.of("b"), KsimRecord.of("c"));
      }
      return record.value().equals("b");
    }, PATIENCE);
    assertEquals(1, match.offset());
    assertEquals(List.of("a", "b"), values(ksim.awaitRecords("orders", 2)));
  }

  @Test
  void aWaitThatRunsOutFails(Ksim ksim) {
    Duration brief = Duration.ofMillis(10);
    ksim.seed("orders", KsimRecord.of("a"));
    assertFails(AssertionError.class, "orders has 1 of 2", () -> ksim.awaitRecords("orders", 2, brief));
    assertFails(AssertionError.class, "absent has 0 of 1", () -> ksim.awaitRecords("absent", 1, brief));
    assertFails(AssertionError.class, "absent has 0 of 1", () -> ksim.awaitRecords("absent", 1, Duration.ZERO));
    assertEquals(List.of("a"), values(ksim.awaitRecords("orders", 1, Duration.ZERO)));
    assertEquals(List.of("a"), values(ksim.awaitRecords("orders", 1, ChronoUnit.FOREVER.getDuration())));
    assertFails(AssertionError.class, "no record of orders", () -> ksim.awaitRecord("orders", r -> false, brief));
    assertFails(IllegalArgumentException.class, "at least 1", () -> ksim.awaitRecords("orders", 0));
    assertFails(KsimException.class, "absent", () -> ksim.records("absent"));
  }

  @Test
  void anInterruptEndsAWait(Ksim ksim) {
    ksim.seed("orders", KsimRecord.of("a"));
    Thread test = Thread.currentThread();
    assertFails(KsimException.class, "interrupted", () -> ksim.awaitRecord("orders", record -> {
      test.interrupt();
      return false;
    }, PATIENCE));
    assertFails(KsimException.class, "interrupted", () -> ksim.run("kill 1"));
    assertTrue(Thread.interrupted());

    var interrupter = CompletableFuture.runAsync(() -> {
      ksim.awaitRecords("invoices", 1, PATIENCE);
      test.interrupt();
    });
    assertFails(KsimException.class, "interrupted",
        () -> ksim.run("produce invoices", "wait audit acknowledged=2 within=3m"));
    assertTrue(Thread.interrupted());
    interrupter.join();
    ksim.run("expect broker 1 state=running");
  }

  @Test
  void aRecordThatWasReadAgesFromWhenItIsSeededAgain(Ksim ksim) {
    Instant old = Instant.ofEpochMilli(1_700_000_000_000L);
    ksim.seed("orders", KsimRecord.of("a").withTimestamp(old));
    KsimRecord read = ksim.records("orders").get(0);
    ksim.seed("invoices", read, read.withTimestamp(old).withPartition(1));
    ksim.run("advance 1h");
    assertEquals(List.of(read), ksim.records("invoices"));
  }

  @Test
  void stepsPrintOrFail(Ksim ksim) {
    assertTrue(ksim.run("kill 2", "status").contains("down"));
    assertFails(AssertionError.class, "acknowledged", () -> ksim.run("expect audit acknowledged=1"));
    assertFails(KsimException.class, "kil", () -> ksim.run("kil 1"));
  }

  @Test
  void aLossIsNotClean(Ksim ksim) {
    ksim.run("produce orders");
    ksim.assertClean();
    ksim.run("wipe all for=1s", "settle");
    assertFails(AssertionError.class, "lost", ksim::assertClean);
    assertFails(AssertionError.class, "lost", () -> ksim.assertClean("duplicated", "lost"));
    ksim.assertClean("duplicated", "partial_transactions");
    assertFails(KsimException.class, "losst", () -> ksim.assertClean("losst"));
  }

  @Test
  void clearEmptiesAllButTheTopicsToKeep(Ksim ksim) {
    ksim.seed("orders", KsimRecord.of("a"));
    ksim.seed("invoices", KsimRecord.of("b"));
    ksim.clear("invoices");
    assertEquals(List.of(), ksim.records("orders"));
    assertEquals(List.of("b"), values(ksim.records("invoices")));
    ksim.clear();
    assertEquals(List.of(), ksim.records("invoices"));
  }

  @Test
  void filesGoInAndOut(@TempDir Path temporary) throws IOException {
    Path folder = Files.createDirectory(temporary.resolve("a folder"));
    Path schema = Files.writeString(folder.resolve("text.avsc"), "\"string\"");
    Ksim.Builder builder = Ksim.builder().brokers(1).topics("orders").schemas("first=" + schema);
    try (Ksim ksim = builder.start()) {
      ksim.schema("second", schema);
      ksim.run("expect subject first versions=1", "expect subject second versions=1");
      ksim.seed("orders", Files.writeString(folder.resolve("orders"), "key,value\nk,tea\n"), "format=csv");
      assertFails(KsimException.class, "absent", () -> ksim.seed("orders", folder.resolve("absent")));
      ksim.save(folder.resolve("saved"));
    }
    try (Ksim ksim = Ksim.builder().snapshot(folder.resolve("saved")).start()) {
      assertEquals(List.of("tea"), values(ksim.records("orders")));
      assertEquals(1, ksim.getBootstrapServers().split(",").length);
    }
  }

  @Test
  void tlsAndTheRegistryAreThereOnlyIfAskedFor(Ksim plain) throws IOException {
    assertFails(KsimException.class, "registry = true", plain::getSchemaRegistryUrl);
    assertFails(KsimException.class, "--tls", () -> plain.getTlsFile("ca"));
    try (Ksim ksim = Ksim.builder().registry().flags("--tls").start()) {
      assertTrue(ksim.getSchemaRegistryUrl().startsWith("http"));
      assertTrue(Files.readString(ksim.getTlsFile("ca")).contains("BEGIN CERTIFICATE"));
    }
  }

  @Test
  void aFailedStartSaysWhy() {
    assertFails(KsimException.class, "min.insync.replicas", Ksim.builder().settings("min.insync.replicas=x")::start);
    assertFails(KsimException.class, "no binary for plan9-386", () -> Binary.unpack("plan9-386"));
  }

  @Test
  void platformsHaveGosNames() {
    assertEquals("darwin-arm64", Binary.platform("Mac OS X", "aarch64"));
    assertEquals("darwin-amd64", Binary.platform("Mac OS X", "x86_64"));
    assertEquals("windows-amd64", Binary.platform("Windows Server 2022", "amd64"));
  }

  @Test
  void closeEndsTheProcessEvenOnAnInterruptedThread(Ksim ksim) {
    Thread.currentThread().interrupt();
    ksim.close();
    assertTrue(Thread.interrupted());
    assertFails(KsimException.class, "has ended", () -> ksim.run("status"));
  }

  /** Starts a cluster, prints its control URL, and waits to be killed. */
  static final class Parent {
    public static void main(String[] arguments) throws IOException {
      System.out.println(Ksim.builder().start().getControlUrl());
      System.in.read();
    }
  }

  @Test
  void theClusterEndsWithAKilledJvm(@TempDir Path temporary) throws Exception {
    Process jvm = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=" + temporary, "-cp", System.getProperty("java.class.path"),
        Parent.class.getName()).start();
    try {
      assertTrue(jvm.inputReader().readLine().startsWith("http"));
      ProcessHandle cluster = jvm.children().findFirst().orElseThrow();
      assertTrue(cluster.info().command().isPresent());
      jvm.destroyForcibly().waitFor();
      // An orphan that nothing reaps counts as alive, but has no command any more.
      for (Instant end = Instant.now().plus(PATIENCE); cluster.info().command().isPresent(); ) {
        assertFalse(Instant.now().isAfter(end), "the cluster still runs");
        TimeUnit.MILLISECONDS.sleep(20);
      }
    } finally {
      jvm.destroyForcibly();
    }
  }
}
