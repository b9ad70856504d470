package ksim.junit;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The cluster's story, for a test that has failed. */
final class FailureReport {
  private static final int SHOWN_EVENTS = 40;
  private static final int LONGEST_NAME = 100;

  private FailureReport() {}

  static String of(Ksim cluster, ExtensionContext context) {
    String test = context.getRequiredTestClass().getSimpleName()
        + context.getTestMethod().map(Method::getName).map("."::concat).orElse("");
    String story = cluster.run("trace last=" + SHOWN_EVENTS, "status", "audit") + cluster.log();
    String folder = context.getConfigurationParameter("ksim.timelines").orElse(System.getProperty("java.io.tmpdir"));
    return "ksim: the cluster of " + test + "\n" + story + timeline(cluster, Path.of(folder), test);
  }

  private static String timeline(Ksim cluster, Path folder, String test) {
    String name = test.substring(0, Math.min(test.length(), LONGEST_NAME)).replaceAll("[^\\w.]+", "-");
    try {
      Path page = Files.createTempFile(Files.createDirectories(folder), "ksim-" + name + "-", ".html");
      cluster.timeline(page);
      return "timeline: " + page.toUri();
    } catch (IOException | KsimException e) {
      return "no timeline: " + e;
    }
  }
}
