package ksim.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * A running {@code ksim serve}. It watches the JVM and ends with it, even after a SIGKILL. A shutdown hook would do
 * harm: it would take the cluster from the clients that other hooks are closing.
 */
final class ServeProcess {
  private static final int EXIT_SECONDS = 10;

  private final File folder;
  private final File log;
  private final File readyFile;
  private final Process process;

  ServeProcess(List<String> flags) throws IOException {
    folder = Files.createTempDirectory("ksim-").toFile();
    log = new File(folder, "log");
    readyFile = new File(folder, "ready.json");
    List.of(folder, log, readyFile).forEach(File::deleteOnExit);
    List<String> arguments = new ArrayList<>(List.of("serve", "--port=0", "--exit-with-parent"));
    arguments.addAll(flags);
    arguments.add("--ready-file=" + readyFile);
    process = Binary.command(arguments).redirectError(log).start();
  }

  /** Returns the content of the ready file. */
  JsonObject awaitReady() throws IOException {
    process.getInputStream().read(); // it prints its addresses once the file is there
    Path file = readyFile.toPath();
    if (!Files.exists(file)) {
      throw new KsimException("the cluster did not start: " + log());
    }
    return JsonParser.parseString(Files.readString(file)).getAsJsonObject();
  }

  /** Must precede each request, since the port of a cluster that has ended may be another's by now. */
  void checkRunning() {
    if (!process.isAlive()) {
      throw new KsimException("the cluster has ended with status " + process.exitValue() + "\n" + log());
    }
  }

  synchronized String log() {
    try {
      return log.exists() ? new String(Files.readAllBytes(log.toPath()), UTF_8) : "";
    } catch (IOException e) {
      throw new KsimException("cannot read the cluster's log", e);
    }
  }

  synchronized void end() {
    process.destroy();
    // Unlike waitFor, join outlasts the interrupt that a test's timeout leaves behind.
    process.onExit().completeOnTimeout(process, EXIT_SECONDS, TimeUnit.SECONDS).join();
    process.destroyForcibly().onExit().join();
    List.of(readyFile, log, folder).forEach(File::delete);
  }
}
