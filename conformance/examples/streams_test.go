//go:build clients

package examples

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
)

// The test is streams/StockServiceTest.java. This gives it a cluster, as `ksim exec -- java ...` would.
func TestStreamsInteractiveQueries(t *testing.T) {
	t.Parallel()
	c := broker.Start(t)
	control := httptest.NewServer(c.Handler())
	defer control.Close()
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Djava.io.tmpdir="+t.TempDir(), "-cp", "../clients/java/target/classes:../clients/java/target/lib/*", "StockServiceTest")
	java.Env = append(os.Environ(), "KAFKA_BOOTSTRAP_SERVERS="+strings.Join(c.Addrs(), ","), "KSIM_CONTROL="+control.URL)
	java.Stdout, java.Stderr = t.Output(), t.Output()
	if err := java.Run(); err != nil {
		t.Fatalf("%v (has clients/install.sh run?)", err)
	}
}
