package ksim.junit;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The ksim command, which is unpacked from the jar once for each JVM. */
final class Binary {
  private static Path unpacked;

  private Binary() {}

  static ProcessBuilder command(List<String> arguments) throws IOException {
    List<String> words = new ArrayList<>(List.of(path().toString()));
    words.addAll(arguments);
    return new ProcessBuilder(words);
  }

  private static synchronized Path path() throws IOException {
    if (unpacked == null) {
      unpacked = unpack(platform(System.getProperty("os.name"), System.getProperty("os.arch")));
    }
    return unpacked;
  }

  /** Turns Java's names into Go's. */
  static String platform(String osName, String osArch) {
    String os = osName.toLowerCase(Locale.ROOT).split(" ")[0];
    String arch = switch (osArch) {
      case "x86_64" -> "amd64";
      case "aarch64" -> "arm64";
      default -> osArch;
    };
    return (os.equals("mac") ? "darwin" : os) + "-" + arch;
  }

  static Path unpack(String platform) throws IOException {
    String name = platform.startsWith("windows") ? "ksim.exe" : "ksim";
    try (InputStream packed = Binary.class.getResourceAsStream("/ksim/bin/" + platform + "/" + name)) {
      if (packed == null) {
        throw new KsimException("this ksim-junit has no binary for " + platform
            + "; run `mvn -f java install` in a clone of ksim on this machine");
      }
      Path folder = Files.createTempDirectory("ksim-");
      Path file = folder.resolve(name);
      folder.toFile().deleteOnExit();
      file.toFile().deleteOnExit();
      Files.copy(packed, file);
      if (!file.toFile().setExecutable(true)) {
        throw new IOException("cannot make " + file + " executable");
      }
      return file;
    }
  }
}
