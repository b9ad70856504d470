package main

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/configfile"
	"github.com/ksim/ksim/internal/core"
)

const productionProperties = "testdata/production.properties"

func loadProperties(path string) (values config.Values, idle []string, err error) {
	entries, err := configfile.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	settings, err := entries.Check()
	return settings.Values, settings.Idle, err
}

func TestEnvMakesTheNodeOfAComposeFile(t *testing.T) {
	for name, value := range map[string]string{
		"KAFKA_LISTENERS": "CONTROLLER://:0,OUT://:0,IN://:0", "KAFKA_ADVERTISED_LISTENERS": "OUT://localhost:19092",
		"KAFKA_PROCESS_ROLES": "broker,controller", "KAFKA_NUM_PARTITIONS": "4",
	} {
		t.Setenv(name, value)
	}
	file := tempFile(t, "p", "num.partitions=2")
	command := func(flags ...string) []string {
		return slices.Concat([]string{"exec", "--env", "--listen", "127.0.0.1", "--config", file, "--topic", "t"}, flags,
			[]string{"--", ownPath(t), "ctl", "status"})
	}
	output := wantExit(t, 0, command(), "localhost:19092", "t/3")
	if strings.Contains(output, "19093") {
		t.Errorf("it prints:\n%s", output)
	}
	t.Setenv("KAFKA_CONTROLLER_QUORUM_VOTERS", "1@a:1,2@b:1,3@c:1")
	wantExit(t, 2, command(), "its quorum has 3 controllers")
	wantExit(t, 0, command("--brokers", "3", "--set", "num.partitions=5"), "localhost:19094", "t/4")
}

func TestProductionPropertiesLoadWithOneNotice(t *testing.T) {
	output := wantExit(t, 0, []string{"exec", "--config", productionProperties, "--topic", "orders", "--", ownPath(t), "ctl", "expect", "topic", "orders", "partitions=6"},
		"have no effect", " zookeeper.connect ", " port ", " max.message.bytes", " confluent.balancer.enable ", "the authorizer is on without ACLs")
	if strings.Count(output, "level=WARN") != 2 || strings.Contains(output, "made-up") || strings.Contains(output, "min.insync.replicas") {
		t.Errorf("it prints:\n%s", output)
	}
}

func TestAProductionAuthorizerCanBeTurnedOff(t *testing.T) {
	args := []string{"exec", "--config", productionProperties, "--set", "authorizer.class.name=", "--", ownPath(t), "version"}
	if output := wantExit(t, 0, args); strings.Count(output, "level=WARN") != 1 {
		t.Errorf("it prints:\n%s", output)
	}
}

func TestBadPropertiesNameLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"# Z\xfcrich\nbroker.rack=z\xfcrich": ":2: the value of broker.rack is not UTF-8",
		"num.partitions=1\nnum.partitions=x": `:2: invalid value "x"`,
		"\nservices:\n  kafka:":              ":2: the line is no broker setting",
		`log.dirs=C:\users\kafka`:            "write a Windows path with /",
		"num.partitions=3 # three per topic": `:1: invalid value "3 # three per topic"`,
	} {
		if _, _, err := loadProperties(tempFile(t, "p", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", content, err)
		}
	}
}

func TestOnlyAReplicaSelectorThatKsimLacksHasNoEffect(t *testing.T) {
	for class, want := range map[string]int{"com.example.Mine": 1, config.RackAwareSelector: 0} {
		if _, idle, err := loadProperties(tempFile(t, "p", "replica.selector.class="+class)); err != nil || len(idle) != want {
			t.Errorf("%s gives %v, %v", class, idle, err)
		}
	}
}

// FuzzProperties shows that what loads starts a cluster or is refused, and loads the same when saved on Windows.
func FuzzProperties(f *testing.F) {
	production, err := os.ReadFile(productionProperties)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(production))
	f.Add("replica.lag.time.max.ms=0\nbroker.heartbeat.interval.ms : 1\nlog.retention.ms -1\n! old\nbroker.rack=\\u00fc\\\n  b")
	f.Add("export KAFKA_NUM_PARTITIONS='3' # three\n- \"KAFKA_CFG_BROKER_RACK=${A:-a}\"")
	f.Add("INFO KafkaConfig values: \n\tlog.cleanup.policy = [compact, delete]\n\tbroker.rack = null")
	f.Fuzz(func(t *testing.T, text string) {
		values, _, err := loadProperties(tempFile(t, "p", text))
		if err != nil || strings.ContainsAny(text, "\r\ufeff\ufffd") {
			return
		}
		again, _, err := loadProperties(tempFile(t, "p", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")))
		if err != nil || !maps.Equal(values, again) {
			t.Fatalf("%q became %q, %v", values, again, err)
		}
		if c, err := core.New(core.Options{Brokers: 3, Settings: values}); err == nil && len(c.BrokerIDs()) != 3 {
			t.Fatalf("the brokers are %v", c.BrokerIDs())
		}
	})
}
