package kafka

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const loggerVersion = "1.7.36"

// A Kafka distribution has log4j, which the jars of 4.0 do not ask for.
const pom = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>ksim</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>%[1]s</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>%[1]s</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>%[2]s</version></dependency>
    <dependency><groupId>org.apache.logging.log4j</groupId><artifactId>log4j-core</artifactId><version>2.25.5</version></dependency>
  </dependencies>
</project>`

// Jars returns the folder with a release's broker, client and tools. Maven fills it on first use, in the
// user's cache directory.
func Jars(ctx context.Context, version string) (string, error) {
	if !slices.Contains(Releases, version) {
		return "", fmt.Errorf("no Kafka release %q: choose from %v", version, Releases)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	lib := filepath.Join(cache, "ksim", "kafka", version, "lib")
	if exists(lib) {
		return lib, nil
	}
	if err := download(ctx, version, lib); err != nil && !exists(lib) { // another process may have been faster
		return "", fmt.Errorf("fetching Kafka %s: %w", version, err)
	}
	return lib, nil
}

func download(ctx context.Context, version, lib string) error {
	if err := os.MkdirAll(filepath.Dir(lib), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(lib), "download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), fmt.Appendf(nil, pom, version, loggerVersion),
		0o644); err != nil {
		return err
	}
	mvn := exec.CommandContext(ctx, "mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=lib")
	mvn.Dir = work
	if out, err := mvn.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return os.Rename(filepath.Join(work, "lib"), lib)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
