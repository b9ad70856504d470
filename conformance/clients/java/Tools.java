import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.utils.internals.Exit;

/**
 * Runs Kafka's tools one after another, to save starting a JVM for each. A line of input is a class and its
 * arguments. The answer is what the tool printed, its exit status on a line of its own, and a NUL.
 */
public final class Tools {
    private Tools() {}

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        PrintStream answers = System.out;
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] words = line.split(" ");
            answers.print(run(words[0], Arrays.copyOfRange(words, 1, words.length)) + "\0");
            answers.flush();
        }
    }

    private static String run(String tool, String[] arguments) throws ReflectiveOperationException {
        var printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed));
        System.setErr(System.out);
        // The first ending counts: a tool may catch the error that unwinds it, and exit again.
        var answer = new CompletableFuture<String>();
        Exit.setExitProcedure((status, message) -> {
            answer.complete(printed + "\nexit " + status);
            throw new Error("the tool has exited");
        });
        try {
            Class.forName("org.apache.kafka.tools." + tool)
                    .getMethod("main", String[].class)
                    .invoke(null, (Object) arguments);
            return answer.getNow(printed + "\nexit 0");
        } catch (InvocationTargetException thrown) {
            thrown.getCause().printStackTrace();
            return answer.getNow(printed + "\nexit 1");
        }
    }
}
