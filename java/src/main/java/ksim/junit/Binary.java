package ksim.junit;

import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.UserPrincipal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.jar.JarEntry;

/** The ksim command, which is unpacked from the jar. */
final class Binary {
  private static Path unpacked;
  private static UserPrincipal owner;

  private Binary() {}

  static ProcessBuilder command(List<String> arguments) throws IOException {
    List<String> words = new ArrayList<>(List.of(path().toString()));
    words.addAll(arguments);
    return new ProcessBuilder(words);
  }

  private static synchronized Path path() throws IOException {
    // The system may clean its temporary folder, and anyone can then create that path.
    if (unpacked == null || !Files.exists(unpacked) || !ownerOfFolder(unpacked).equals(owner)) {
      unpacked = unpack(platform(System.getProperty("os.name"), System.getProperty("os.arch")));
      owner = ownerOfFolder(unpacked);
    }
    return unpacked;
  }

  private static UserPrincipal ownerOfFolder(Path file) throws IOException {
    return Files.getOwner(file.getParent(), LinkOption.NOFOLLOW_LINKS);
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
    URL packed = Binary.class.getResource("/ksim/bin/" + platform + "/" + name);
    if (packed == null) {
      throw new KsimException("this ksim-junit has no binary for " + platform
          + "; run `mvn -f java install` in a clone of ksim on this machine");
    }
    return unpack(packed, Path.of(System.getProperty("java.io.tmpdir")), name);
  }

  /** Inflating takes longer than all the rest of a start, so what comes out of a jar is kept for the next JVM. */
  static Path unpack(URL packed, Path temporary, String name) throws IOException {
    if (!(packed.openConnection() instanceof JarURLConnection jar)) {
      return untilExit(copy(packed, temporary, name));
    }
    JarEntry entry = jar.getJarEntry();
    String user = System.getProperty("user.name");
    String id = Long.toHexString((long) user.hashCode() << Integer.SIZE | entry.getCrc());
    Path kept = temporary.resolve("ksim-junit-".concat(id)).resolve(name);
    if (isIntact(kept, user, entry.getSize())) {
      return kept;
    }
    Path file = copy(packed, temporary, name);
    try {
      Files.move(file.getParent(), kept.getParent(), StandardCopyOption.ATOMIC_MOVE);
      return kept;
    } catch (IOException taken) {
      return untilExit(file);
    }
  }

  /** Anyone can create a folder of that name, but only its owner can write in one that copy has made. */
  private static boolean isIntact(Path file, String user, long size) {
    try {
      UserPrincipal self = file.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(user);
      return ownerOfFolder(file).equals(self) && Files.size(file) == size;
    } catch (IOException absent) {
      return false;
    }
  }

  private static Path copy(URL packed, Path temporary, String name) throws IOException {
    Path file = Files.createTempDirectory(temporary, "ksim-").resolve(name);
    try (InputStream content = packed.openStream()) {
      Files.copy(content, file);
    }
    if (!file.toFile().setExecutable(true)) {
      throw new IOException("cannot make " + file + " executable");
    }
    return file;
  }

  private static Path untilExit(Path file) {
    file.getParent().toFile().deleteOnExit();
    file.toFile().deleteOnExit();
    return file;
  }
}
