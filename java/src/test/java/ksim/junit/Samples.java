package ksim.junit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs sample test classes in a JUnit of their own, and notes the clusters that they are given. */
final class Samples {
  static final Set<Ksim> SEEN = new LinkedHashSet<>();

  private Samples() {}

  static TestExecutionSummary run(Map<String, String> settings, Class<?>... samples) {
    SEEN.clear();
    var listener = new SummaryGeneratingListener();
    LauncherFactory.create().execute(LauncherDiscoveryRequestBuilder.request().configurationParameters(settings)
        .selectors(Stream.of(samples).map(DiscoverySelectors::selectClass).toList()).build(), listener);
    return listener.getSummary();
  }

  /** Returns the clusters of samples that must pass. */
  static List<Ksim> clustersOf(Class<?>... samples) {
    TestExecutionSummary summary = run(Map.of(), samples);
    for (var failure : summary.getFailures()) {
      throw new AssertionError(failure.getTestIdentifier().getDisplayName(), failure.getException());
    }
    assertTrue(summary.getTestsSucceededCount() > 0);
    return List.copyOf(SEEN);
  }

  static void assertEnded(int count, List<Ksim> clusters) {
    assertEquals(count, clusters.size());
    for (Ksim cluster : clusters) {
      assertTrue(assertThrows(KsimException.class, () -> cluster.run("status")).getMessage().contains("has ended"));
    }
  }

  static void use(Ksim cluster) {
    cluster.records("orders");
    SEEN.add(cluster);
  }
}
