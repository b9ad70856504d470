package ksim_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

func TestAcksOneLosesARecord(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders", "replicas=1,2,3"))
	client, _ := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	defer client.Close()

	c.Stall(2, 3) // the followers stop fetching
	client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("a")})
	c.Kill(1)
	c.Settle() // skips the 9 s until broker 2 is elected

	if audit := c.Audit(); audit.Lost != 1 {
		t.Fatal(audit)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestReadmeShowsTheTestAboveAndTheCommandThatCIRuns(t *testing.T) {
	readme := read(t, "README.md")
	for path, pattern := range map[string]string{"readme_test.go": "(?s)```go\n(.*?)```", ".ci/run": `\n(go test .*?) +#`} {
		if shown := regexp.MustCompile(pattern).FindStringSubmatch(readme); shown == nil || !strings.Contains(read(t, path), shown[1]) {
			t.Errorf("%s does not hold what the README shows: %q", path, shown)
		}
	}
}
