package ksim.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BinaryTest {
  @TempDir Path temporary;

  private Path unpackFromJar(String content) throws IOException {
    Path jar = Files.createTempFile(temporary, "", ".jar");
    try (var out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new JarEntry("ksim"));
      out.write(content.getBytes(UTF_8));
    }
    Path file = Binary.unpack(URI.create("jar:" + jar.toUri() + "!/ksim").toURL(), temporary, "ksim");
    assertEquals(content, Files.readString(file));
    assertTrue(Files.isExecutable(file));
    return file;
  }

  @Test
  void theSameBinaryIsUnpackedOnce() throws IOException {
    Path first = unpackFromJar("one");
    unpackFromJar("two");
    assertEquals(first, unpackFromJar("one"));
  }

  @Test
  void aCopyThatIsCutShortOrGoneIsNotUsed() throws IOException {
    Path first = unpackFromJar("one");
    Files.writeString(first, "o");
    unpackFromJar("one");
    Files.delete(first);
    unpackFromJar("one");
  }
}
