package ksim.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** Records as the step {@code seed} takes them and as a dump gives them. */
final class RecordJson {
  private RecordJson() {}

  static JsonObject encode(KsimRecord record) {
    JsonObject json = pair(record.keyBytes(), record.valueBytes());
    JsonArray headers = new JsonArray();
    record.headers().forEach(header -> headers.add(pair(header.key().getBytes(UTF_8), header.valueBytes())));
    json.add("headers", headers);
    if (record.partition() != null) {
      json.addProperty("partition", record.partition());
    }
    if (record.timestamp() != null && record.offset() != null) { // it was read, so it ages from now on
      json.addProperty("dumped", true);
      json.addProperty("timestamp", record.timestamp().toEpochMilli());
    } else if (record.timestamp() != null) {
      json.addProperty("timestamp", record.timestamp().toString()); // an early one in milliseconds looks like seconds
    }
    return json;
  }

  static KsimRecord decode(JsonObject json) {
    List<KsimRecord.Header> headers = new ArrayList<>();
    for (JsonElement element : json.has("headers") ? json.getAsJsonArray("headers") : new JsonArray()) {
      JsonObject header = element.getAsJsonObject();
      headers.add(new KsimRecord.Header(new String(get(header, "key"), UTF_8), get(header, "value")));
    }
    return new KsimRecord(get(json, "key"), get(json, "value"), headers, json.get("partition").getAsInt(),
        json.get("offset").getAsLong(), Instant.ofEpochMilli(json.get("timestamp").getAsLong()));
  }

  private static JsonObject pair(byte[] key, byte[] value) {
    JsonObject json = new JsonObject();
    put(json, "key", key);
    put(json, "value", value);
    return json;
  }

  private static void put(JsonObject json, String field, byte[] bytes) {
    json.addProperty(field, bytes == null ? null : Base64.getEncoder().encodeToString(bytes));
    if (bytes != null) {
      json.addProperty(field + "_encoding", "base64");
    }
  }

  private static byte[] get(JsonObject json, String field) {
    if (json.get(field).isJsonNull()) {
      return null;
    }
    String text = json.get(field).getAsString();
    return json.has(field + "_encoding") ? Base64.getDecoder().decode(text) : text.getBytes(UTF_8);
  }
}
