package ksim.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A Kafka cluster in a process of its own, on free ports. {@link EmbeddedKsim} supplies one; without JUnit, use
 * {@link #builder()} and close it. Any thread may call it.
 *
 * <p>A check that does not hold throws {@link AssertionError}, and any other trouble {@link KsimException}. So does an
 * interrupt, which leaves the thread interrupted.
 */
public final class Ksim implements AutoCloseable {
  private static final Duration DEFAULT_WAIT = Duration.ofSeconds(30);

  private final ServeProcess process;
  private final JsonObject ready;
  private final Control control;

  private Ksim(ServeProcess process) throws IOException {
    this.process = process;
    ready = process.awaitReady();
    control = new Control(process, ready.get("control").getAsString());
  }

  /** Returns the description of a cluster with three brokers and no topics. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns the value for a client's {@code bootstrap.servers}. */
  public String getBootstrapServers() {
    return ready.get("bootstrap").getAsString();
  }

  /** Returns the URL of the control endpoint, which a browser shows as the timeline. */
  public String getControlUrl() {
    return control.url();
  }

  /** Returns the value for a client's {@code schema.registry.url}. The cluster must have a registry. */
  public String getSchemaRegistryUrl() {
    if (!hasRegistry()) {
      throw new KsimException("the cluster has no schema registry; start it with registry = true");
    }
    return ready.get("registry").getAsString();
  }

  boolean hasRegistry() {
    return ready.has("registry");
  }

  /** Returns the PEM file {@code ca}, {@code cert}, {@code key} or {@code keystore} of a cluster with TLS. */
  public Path getTlsFile(String name) {
    if (!ready.has("tls") || !ready.getAsJsonObject("tls").has(name)) {
      throw new KsimException("the cluster has no TLS file " + name + "; --tls gives ca, cert, key and keystore");
    }
    return Path.of(ready.getAsJsonObject("tls").get(name).getAsString());
  }

  /** Does steps, such as {@code "kill leader:orders/0"}, and returns what they print. Each may hold several lines. */
  public String run(String... steps) {
    return control.post("/steps", String.join("\n", steps));
  }

  /** Appends records to a topic: all of them or none. */
  public void seed(String topic, KsimRecord... records) {
    seed(topic, List.of(records));
  }

  /** Appends records to a topic: all of them or none. */
  public void seed(String topic, List<KsimRecord> records) {
    if (!records.isEmpty()) {
      run(records.stream()
          .map(record -> " record=" + quote(RecordJson.encode(record).toString()))
          .collect(Collectors.joining("", "seed " + quote(topic), "")));
    }
  }

  /** Appends a seed file's records to a topic, with the options of the step {@code seed}. */
  public void seed(String topic, Path file, String... options) {
    control.command(List.of("ctl", "seed", topic, file.toAbsolutePath().toString()), options);
  }

  /** Registers a schema's file, with the options of the step {@code schema}. */
  public void schema(String subject, Path file, String... options) {
    control.command(List.of("ctl", "schema", subject, "file=" + file.toAbsolutePath()), options);
  }

  /** Returns what a {@code read_committed} consumer would get from a topic now, partition by partition. */
  public List<KsimRecord> records(String topic) {
    List<KsimRecord> records = new ArrayList<>();
    dump(topic, null, record -> !records.add(record));
    return records;
  }

  /** Waits up to 30 seconds for that many committed records, and returns the first so many. */
  public List<KsimRecord> awaitRecords(String topic, int count) {
    return awaitRecords(topic, count, DEFAULT_WAIT);
  }

  /** Waits for that many committed records, and returns the first so many. The topic need not exist yet. */
  public List<KsimRecord> awaitRecords(String topic, int count, Duration timeout) {
    if (count < 1) {
      throw new IllegalArgumentException("the count of records to wait for must be at least 1, not " + count);
    }
    List<KsimRecord> records = new ArrayList<>();
    if (dump(topic, timeout, record -> records.add(record) && records.size() == count) == null) {
      throw new AssertionError(
          "%s has %d of %d records after %d ms".formatted(topic, records.size(), count, timeout.toMillis()));
    }
    return records;
  }

  /** Waits up to 30 seconds for a committed record that matches, old or new, and returns it. */
  public KsimRecord awaitRecord(String topic, Predicate<KsimRecord> matches) {
    return awaitRecord(topic, matches, DEFAULT_WAIT);
  }

  /** Waits for a committed record that matches, old or new, and returns it. The topic need not exist yet. */
  public KsimRecord awaitRecord(String topic, Predicate<KsimRecord> matches, Duration timeout) {
    KsimRecord match = dump(topic, timeout, matches);
    if (match == null) {
      throw new AssertionError("no record of %s matches after %d ms".formatted(topic, timeout.toMillis()));
    }
    return match;
  }

  /** Reads a topic up to the record that is the last one wanted, and returns that, or null if it does not come. */
  private KsimRecord dump(String topic, Duration wait, Predicate<KsimRecord> isLast) {
    String query = "topic=" + URLEncoder.encode(topic, UTF_8);
    if (wait != null) { // only a dump that waits allows for a missing topic
      query += "&wait=" + Math.max(1, TimeUnit.NANOSECONDS.convert(wait)) + "ns";
    }
    return control.get("/dump?" + query, body -> {
      BufferedReader lines = new BufferedReader(new InputStreamReader(body, UTF_8));
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        JsonObject json = JsonParser.parseString(line).getAsJsonObject();
        if (json.has("error")) {
          throw new KsimException(json.get("error").getAsString());
        }
        KsimRecord record = RecordJson.decode(json);
        if (isLast.test(record)) {
          return record;
        }
      }
      return null;
    });
  }

  /**
   * Fails if the audit has found one of the kinds, such as {@code "lost"}, or cannot tell yet. The default is all kinds
   * that do harm. After a fault, run {@code settle} first.
   */
  public void assertClean(String... kinds) {
    Stream<String> names = kinds.length == 0 ? Stream.of("harm") : Stream.of(kinds);
    run(names.map(kind -> " " + kind.replace('_', '-') + "=0").collect(Collectors.joining("", "expect audit", "")));
  }

  /** Ends the faults, empties the topics but for those named, and clears the audit. Live clients carry on. */
  public void clear(String... keep) {
    run(keep.length == 0 ? "clear" : "clear keep=" + quote(String.join(",", keep)));
  }

  /** Writes a snapshot, for {@link Builder#snapshot}. */
  public void save(Path file) {
    control.command(List.of("save", file.toAbsolutePath().toString()));
  }

  /** Writes what has happened so far as a self-contained HTML page. */
  public void timeline(Path file) {
    try {
      Files.write(file, control.get("/timeline.html", InputStream::readAllBytes));
    } catch (IOException e) {
      throw new KsimException("cannot write the timeline", e);
    }
  }

  /** Returns the cluster's notices, such as why a client failed to authenticate. They end with the cluster. */
  public String log() {
    return process.log();
  }

  /** Ends the cluster, and waits until its process is gone. It can be called more than once. */
  @Override
  public void close() {
    process.end();
  }

  @Override
  public String toString() {
    return "Ksim[" + getBootstrapServers() + "]";
  }

  /** A step reads a JSON string as one word. */
  private static String quote(String text) {
    return new JsonPrimitive(text).toString();
  }

  /** Describes a cluster. It can start any number of them. */
  public static final class Builder {
    private final List<String> flags = new ArrayList<>();

    private Builder() {}

    /** Adds topics, each {@code NAME}, {@code NAME:PARTITIONS} or {@code NAME KEY=VALUE...}. */
    public Builder topics(String... topics) {
      return each("--topic=", topics);
    }

    /** Sets the number of brokers, whose ids count from 1. The default is 3, or as many as were saved. */
    public Builder brokers(int count) {
      return flags("--brokers=" + count);
    }

    /** Adds Kafka's broker settings, each {@code NAME=VALUE}. */
    public Builder settings(String... settings) {
      return each("--set=", settings);
    }

    /** Serves a schema registry. */
    public Builder registry() {
      return flags("--registry=0");
    }

    /** Serves a schema registry with schemas in it, each {@code SUBJECT=FILE}. */
    public Builder schemas(String... schemas) {
      return each("--schema=", schemas);
    }

    /** Starts from a file that {@link Ksim#save} wrote. */
    public Builder snapshot(Path file) {
      return flags("--from=" + file.toAbsolutePath());
    }

    /** Adds further arguments of {@code ksim serve}, such as {@code "--tls"}. */
    public Builder flags(String... arguments) {
      flags.addAll(List.of(arguments));
      return this;
    }

    private Builder each(String flag, String[] values) {
      List.of(values).forEach(value -> flags.add(flag + value));
      return this;
    }

    /** Starts a cluster, and returns once all its brokers listen. */
    public Ksim start() {
      try {
        ServeProcess process = new ServeProcess(flags);
        try {
          return new Ksim(process);
        } catch (IOException | RuntimeException e) {
          process.end();
          throw e;
        }
      } catch (IOException e) {
        throw new KsimException("cannot run ksim from java.io.tmpdir", e);
      }
    }

    Builder like(EmbeddedKsim options) {
      if (options.brokers() != EmbeddedKsim.DEFAULT_BROKERS) {
        brokers(options.brokers());
      }
      if (options.registry()) {
        registry();
      }
      if (!options.snapshot().isEmpty()) {
        snapshot(Path.of(options.snapshot()));
      }
      return topics(options.topics()).settings(options.settings()).schemas(options.schemas()).flags(options.flags());
    }
  }
}
