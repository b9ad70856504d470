package ksim.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A record to seed, or one that was read. Text is UTF-8. The arrays are not copied.
 *
 * @param keyBytes null if there is no key
 * @param valueBytes null for a tombstone
 * @param headers in their order, with any repeats
 * @param partition null in a record to seed leaves the choice to the cluster
 * @param offset null unless the record was read; such a one ages from when it is seeded, not by its timestamp
 * @param timestamp null in a record to seed stands for now
 */
public record KsimRecord(
    byte[] keyBytes, byte[] valueBytes, List<Header> headers, Integer partition, Long offset, Instant timestamp) {

  /** A header, whose value may be null. */
  public record Header(String key, byte[] valueBytes) {
    /** Refuses a null key, as Kafka does. */
    public Header {
      Objects.requireNonNull(key, "a header's key");
    }

    /** Returns the value as text, or null. */
    public String value() {
      return text(valueBytes);
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Header that && key.equals(that.key) && Arrays.equals(valueBytes, that.valueBytes);
    }

    @Override
    public int hashCode() {
      return Objects.hash(key, Arrays.hashCode(valueBytes));
    }

    @Override
    public String toString() {
      return key + "=" + value();
    }
  }

  /** Copies the list of headers. */
  public KsimRecord {
    headers = List.copyOf(headers);
  }

  /** Returns a record without a key. */
  public static KsimRecord of(String value) {
    return of(null, value);
  }

  /** Returns a record of text. The key and the value may be null. */
  public static KsimRecord of(String key, String value) {
    return ofBytes(bytes(key), bytes(value));
  }

  /** Returns a record of bytes. The key and the value may be null. */
  public static KsimRecord ofBytes(byte[] key, byte[] value) {
    return new KsimRecord(key, value, List.of(), null, null, null);
  }

  /** Returns a copy with one more header. */
  public KsimRecord withHeader(String key, String value) {
    return withHeaderBytes(key, bytes(value));
  }

  /** Returns a copy with one more header. */
  public KsimRecord withHeaderBytes(String key, byte[] value) {
    List<Header> more = Stream.concat(headers.stream(), Stream.of(new Header(key, value))).toList();
    return new KsimRecord(keyBytes, valueBytes, more, partition, offset, timestamp);
  }

  /** Returns a copy for that partition. */
  public KsimRecord withPartition(int number) {
    return new KsimRecord(keyBytes, valueBytes, headers, number, offset, timestamp);
  }

  /** Returns a copy without an offset and with that timestamp, of which Kafka keeps the milliseconds. */
  public KsimRecord withTimestamp(Instant time) {
    return new KsimRecord(keyBytes, valueBytes, headers, partition, null, time);
  }

  /** Returns the key as text, or null. */
  public String key() {
    return text(keyBytes);
  }

  /** Returns the value as text, or null. */
  public String value() {
    return text(valueBytes);
  }

  /** Returns the value of the last header with that key as text, or null. */
  public String header(String key) {
    return headers.stream().filter(h -> h.key.equals(key)).reduce((a, b) -> b).map(Header::value).orElse(null);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof KsimRecord that && Arrays.deepEquals(parts(), that.parts());
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(parts());
  }

  @Override
  public String toString() {
    return "KsimRecord[key=%s, value=%s, headers=%s, partition=%s, offset=%s, timestamp=%s]"
        .formatted(key(), value(), headers, partition, offset, timestamp);
  }

  private Object[] parts() {
    return new Object[] {keyBytes, valueBytes, headers, partition, offset, timestamp};
  }

  private static byte[] bytes(String text) {
    return text == null ? null : text.getBytes(UTF_8);
  }

  private static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, UTF_8);
  }
}
