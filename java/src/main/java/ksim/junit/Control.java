package ksim.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;

/** The client of a cluster's control endpoint. */
record Control(ServeProcess process, String url) {
  private static final int EXPECTATION_FAILED = 417;

  /** Reads as much of a response as it needs. */
  interface BodyReader<T> {
    T read(InputStream body) throws IOException;
  }

  <T> T get(String path, BodyReader<T> reader) {
    return request(path, null, reader);
  }

  String post(String path, String text) {
    return request(path, text.getBytes(UTF_8), Control::text);
  }

  private <T> T request(String path, byte[] content, BodyReader<T> reader) {
    process.checkRunning();
    Interruptible.check();
    try {
      var connection = (HttpURLConnection) URI.create(url + path).toURL().openConnection(Proxy.NO_PROXY);
      try {
        connection.setRequestProperty("Connection", "close"); // or a late disconnect could hit the next request
        if (content != null) {
          connection.setDoOutput(true);
          connection.setFixedLengthStreamingMode(content.length); // or it might send the steps twice
          connection.getOutputStream().write(content);
        }
        return switch (Interruptible.call(connection::getResponseCode)) {
          case HttpURLConnection.HTTP_OK -> reader.read(Interruptible.stream(connection.getInputStream()));
          case EXPECTATION_FAILED -> throw new AssertionError(reason(connection));
          default -> throw new KsimException(reason(connection));
        };
      } finally {
        Interruptible.leave(connection::disconnect); // it waits for a read that an interrupt has left behind
      }
    } catch (IOException e) {
      throw new KsimException(("the cluster did not answer\n" + process.log()).strip(), e);
    }
  }

  /** Runs the command, for what needs the user's files: the cluster itself reads and writes none. */
  void command(List<String> first, String... rest) {
    process.checkRunning();
    Interruptible.check();
    List<String> arguments = new ArrayList<>(first);
    arguments.addAll(List.of(rest));
    try {
      ProcessBuilder builder = Binary.command(arguments).redirectErrorStream(true);
      builder.environment().put("KSIM_CONTROL", url); // other users can read arguments, and it may hold a secret
      Process command = builder.start();
      try {
        command.getOutputStream().close();
        String output = text(Interruptible.stream(command.getInputStream()));
        if (command.onExit().join().exitValue() != 0) {
          throw new KsimException(output);
        }
      } finally {
        command.destroy();
      }
    } catch (IOException e) {
      throw new KsimException("cannot run ksim " + first.get(0), e);
    }
  }

  private static String reason(HttpURLConnection connection) throws IOException {
    InputStream body = connection.getErrorStream();
    return body == null ? "status " + connection.getResponseCode() : text(body).strip();
  }

  private static String text(InputStream in) throws IOException {
    return new String(in.readAllBytes(), UTF_8);
  }
}
