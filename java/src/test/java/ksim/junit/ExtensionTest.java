package ksim.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static ksim.junit.Samples.assertEnded;
import static ksim.junit.Samples.clustersOf;
import static ksim.junit.Samples.use;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

class ExtensionTest {
  @EmbeddedKsim(topics = "orders")
  abstract static class Base {
    @RepeatedTest(2)
    void test(Ksim ksim) {
      use(ksim);
    }
  }

  static class WithField extends Base {
    private Ksim field;

    @BeforeEach
    void before(Ksim parameter) {
      assertSame(parameter, field);
      use(field);
    }
  }

  @Test
  void eachTestHasAClusterOfItsOwn() {
    assertEnded(2, clustersOf(WithField.class));
  }

  static class WithStaticField extends Base {
    static Ksim field;

    @BeforeAll
    static void before() {
      use(field);
    }
  }

  static class WithBeforeAll extends Base {
    @BeforeAll
    static void before(Ksim ksim) {
      use(ksim);
    }
  }

  static class WithConstructor extends Base {
    WithConstructor(Ksim ksim) {
      use(ksim);
    }
  }

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  static class WithOneInstance extends Base {
    Ksim field;

    @BeforeAll
    void before() {
      use(field);
    }
  }

  @Test
  void aClassThatAsksBeforeItsTestsSharesOneCluster() {
    var samples = List.of(WithStaticField.class, WithBeforeAll.class, WithConstructor.class, WithOneInstance.class);
    for (var sample : samples) {
      assertEnded(1, clustersOf(sample));
    }
  }

  static class WithNested extends WithBeforeAll {
    @Nested
    class Inheriting {
      @Test
      void test(Ksim ksim) {
        use(ksim);
      }
    }

    @Nested
    @EmbeddedKsim(topics = "orders", brokers = 1, registry = true, settings = "num.partitions=2")
    class Overriding {
      @Test
      void test(Ksim ksim) {
        assertEquals(1, ksim.getBootstrapServers().split(",").length);
        assertTrue(ksim.hasRegistry());
        ksim.run("topic more", "expect partition more/1 leader=1");
        use(ksim);
      }
    }
  }

  @Test
  void theClosestAnnotationCounts() {
    assertEnded(2, clustersOf(WithNested.class));
  }

  static class Failing extends Base {
    @Test
    void fails(Ksim ksim) {
      ksim.run("produce orders", "wipe all for=1s", "settle");
      fail("its own reason");
    }

    @Test
    void failsWithoutItsCluster(Ksim ksim) {
      ksim.close();
      fail("its own reason");
    }

    @Test
    void isSkipped(Ksim ksim) {
      abort();
    }
  }

  @Test
  void aFailedTestTellsTheStoryAndLeavesATimeline(@TempDir Path temporary) throws IOException {
    Path folder = temporary.resolve("timelines");
    PrintStream original = System.err;
    var printed = new ByteArrayOutputStream();
    System.setErr(new PrintStream(printed, true, UTF_8));
    try {
      var failures = Samples.run(Map.of("ksim.timelines", folder.toString()), Failing.class).getFailures();
      assertEquals(List.of("its own reason", "its own reason"),
          failures.stream().map(failure -> failure.getException().getMessage()).toList());
    } finally {
      System.setErr(original);
    }
    File[] pages = folder.toFile().listFiles();
    assertEquals(1, pages.length);
    assertTrue(Files.readString(pages[0].toPath()).contains("wipe"));
    String report = printed.toString(UTF_8);
    for (String part : List.of("Failing.fails", "wipe", "lost", pages[0].getName(), "the cluster has ended")) {
      assertTrue(report.contains(part), part + " is not in " + report);
    }
  }
}
