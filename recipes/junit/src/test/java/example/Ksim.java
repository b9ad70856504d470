package example;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Gives each test a cluster of its own. The command ksim must be on the PATH. */
public final class Ksim implements BeforeEachCallback, AfterEachCallback {
  private static final HttpClient HTTP = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();

  private final List<String> flags;
  private Process process;
  private JsonNode ready;

  /** Takes further arguments of ksim serve. */
  public Ksim(String... flags) {
    this.flags = List.of(flags);
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    Path readyFile = Files.createTempFile("ksim-", ".json");
    List<String> command = new ArrayList<>(
        List.of("ksim", "serve", "--port=0", "--exit-with-parent", "--ready-file=" + readyFile));
    command.addAll(flags);
    try {
      process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      // It prints its addresses once the ready file is there.
      if (process.inputReader().readLine() == null) {
        throw new IOException("ksim did not start; its standard error says why");
      }
      ready = new ObjectMapper().readTree(readyFile.toFile());
    } finally {
      Files.deleteIfExists(readyFile);
    }
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
    if (process == null) {
      return;
    }
    try {
      if (context.getExecutionException().isPresent() && process.isAlive()) {
        System.err.print(run("trace last=40", "audit"));
      }
    } finally {
      process.destroy();
      process.waitFor();
    }
  }

  /** Returns the value for a client's bootstrap.servers. */
  public String bootstrap() {
    return ready.get("bootstrap").asText();
  }

  /** Does steps, and returns what they print. A step that fails also fails the test. */
  public String run(String... steps) throws IOException, InterruptedException {
    HttpRequest request = HttpRequest.newBuilder(URI.create(ready.get("control").asText() + "/steps"))
        .POST(HttpRequest.BodyPublishers.ofString(String.join("\n", steps)))
        .build();
    HttpResponse<String> response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200) {
      throw new AssertionError(response.body());
    }
    return response.body();
  }
}
