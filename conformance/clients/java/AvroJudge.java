import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.RandomData;

/**
 * Gives Apache Avro's opinion of two schemas. A line of input is a reader, a writer and whether to make a record of the
 * writer's, between tabs. The answer is JSON and a NUL.
 */
public final class AvroJudge {
    private AvroJudge() {}

    public static void main(String[] args) throws IOException {
        var mapper = new ObjectMapper();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] parts = line.split("\t");
            Map<String, Object> answer = new HashMap<>();
            Schema reader = parse(parts[0], "Reader", answer);
            Schema writer = parse(parts[1], "Writer", answer);
            if (reader != null && writer != null) {
                answer.put("Compatible", isCompatible(reader, writer));
            }
            if (writer != null && Boolean.parseBoolean(parts[2])) {
                addRecord(writer, line.hashCode(), answer);
            }
            System.out.write(mapper.writeValueAsBytes(answer));
            System.out.write(0);
            System.out.flush();
        }
    }

    private static Schema parse(String text, String side, Map<String, Object> answer) {
        try {
            Schema schema = new Schema.Parser(NameValidator.STRICT_VALIDATOR).setValidateDefaults(true).parse(text);
            answer.put(side, Map.of("Text", schema.toString()));
            return schema;
        } catch (RuntimeException refusal) {
            answer.put(side, Map.of("Refusal", refusal.toString()));
            return null;
        }
    }

    private static boolean isCompatible(Schema reader, Schema writer) {
        try {
            return SchemaCompatibility.checkReaderWriterCompatibility(reader, writer).getType()
                    == SchemaCompatibility.SchemaCompatibilityType.COMPATIBLE;
        } catch (RuntimeException ambiguousAlias) {
            return false;
        }
    }

    private static void addRecord(Schema schema, long seed, Map<String, Object> answer) throws IOException {
        Object value = new RandomData(schema, 1, seed).iterator().next();
        var binary = new ByteArrayOutputStream();
        var json = new ByteArrayOutputStream();
        EncoderFactory factory = EncoderFactory.get();
        for (Encoder encoder : new Encoder[] {factory.binaryEncoder(binary, null), factory.jsonEncoder(schema, json)}) {
            new GenericDatumWriter<Object>(schema).write(value, encoder);
            encoder.flush();
        }
        answer.put("Hex", HexFormat.of().formatHex(binary.toByteArray()));
        answer.put("JSON", json.toString(StandardCharsets.UTF_8));
    }
}
