package configfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/configfile"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, content string) (configfile.Settings, error) {
	t.Helper()
	entries, err := configfile.ReadFile(write(t, content))
	if err != nil {
		return configfile.Settings{}, err
	}
	return entries.Check()
}

func TestEveryFormGivesTheSameSettings(t *testing.T) {
	t.Setenv("PARTITIONS", "6")
	want := config.Values{"num.partitions": "6", "log.cleanup.policy": "compact,delete", "broker.rack": "a#1"}
	for name, content := range map[string]string{
		"properties": "# not continued \\\nnum.parti\\\n  tions=${env:PARTITIONS}\nbroker.rack=x\\\\\nbroker.rack a#1\n" +
			"log.cleanup.policy : compact,\\\n\tdelete\\",
		"a provider's own name": "config.providers=e\nconfig.providers.e.class=org.apache.kafka.common.config.provider." +
			"EnvVarConfigProvider\nnum.partitions=${e:PARTITIONS}\nlog.cleanup.policy=compact,delete\nbroker.rack=a#1",
		"env file": "# Kafka\nKAFKA_CFG_NUM_PARTITIONS=${PARTITIONS:-2} # six\nKAFKA_NUM_PARTITIONS=1\nhttp_proxy=x\n" +
			"KAFKA_HEAP_OPTS=-Xmx1g -Xms1g\nKAFKA_MIN_INSYNC_REPLICAS= # none\n\nRACK=a#1\nKAFKA_BROKER_RACK=${RACK}\n" +
			"KAFKA_LOG_CLEANUP_POLICY = ${NO_SUCH_POLICY:-compact,delete}\nKAFKA_MIN_INSYNC_REPLICAS=",
		"shell": "#!/bin/sh\nexport KAFKA_NUM_PARTITIONS=\"6\"\nexport KAFKA_BROKER_RACK='a#1' # here\n" +
			"export KAFKA_LOG_CLEANUP_POLICY=\"compact,\\\ndelete\"\nexport KAFKA_JMX_OPTS=\"a \\\"b\\\"\nc\"",
		"Compose's map": "  environment:\n    KAFKA_NUM_PARTITIONS: 6\n    KAFKA_BROKER_RACK: \"a#1\"\n" +
			"    KAFKA_LOG_CLEANUP_POLICY: 'compact,delete'",
		"Compose's blocks": "---\nenvironment:\n  KAFKA_LOG_CLEANUP_POLICY: >-\n    compact,delete\n\n  KAFKA_JMX_OPTS: |\n    A=1\n" +
			"      b;\n  KAFKA_BROKER_RACK: a#1\n  KAFKA_NUM_PARTITIONS: | # six\n    ${PARTITIONS}",
		"Compose's list": "  - KAFKA_NUM_PARTITIONS=6\n  - \"KAFKA_BROKER_RACK=a#1\"\n  - KAFKA_LOG_CLEANUP_POLICY=compact,delete",
		"logged list": "authorizer.class.name =\n\tbroker.rack = a#1\n\tdelegation.token.secret.key = [hidden]\n" +
			"\tlog.cleanup.policy = [compact, delete]\n\tlog.retention.ms = null\n\tnum.partitions = 6\n" +
			"\tsasl.enabled.mechanisms = [GSSAPI]\n (kafka.server.KafkaConfig)",
		"whole log": "kafka-1  | [2030-01-01] INFO KafkaConfig values: \nkafka-1  | \tnum.partitions = 1\n" +
			"kafka-1  | [2030-01-02] INFO KafkaConfig values: \nkafka-1  | \tbroker.rack = a#1\napp-1    | started\n" +
			"kafka-1  | \tlog.cleanup.policy = [compact, delete]\nkafka-1  | \tnum.partitions = 6\n" +
			"kafka-1  | [2030-01-02] INFO ProducerConfig values: \nkafka-1  | \trequest.timeout.ms = 5",
	} {
		for _, content := range []string{content, "\ufeff" + strings.ReplaceAll(content+"\n", "\n", "\r\n")} {
			got, err := load(t, content)
			if diff := cmp.Diff(want, got.Values); diff != "" || err != nil || got.Notices != nil {
				t.Errorf("%s gives %v, %q\n%s", name, err, got.Notices, diff)
			}
		}
	}
}

func TestALogIsReadWhateverStandsBeforeItsLines(t *testing.T) {
	lines := []string{
		"[2030-01-01] INFO KafkaConfig values: ", "\tbroker.rack = null", "\tnum.partitions = 6", "",
		" (kafka.server.KafkaConfig)", "[2030-01-01] INFO ProducerConfig values: ", "\trequest.timeout.ms = 5",
	}
	for _, before := range []string{
		"2030-01-01T00:00:00.1Z ", "[pod/kafka-0/kafka] ", "Jan 01 00:00:00 host kafka[7]: ", "\x1b[36mkafka-1  | \x1b[0m",
		"kafka-1  | 2030-01-01T00:00:00.1Z ",
	} {
		for _, tab := range []string{"\t", "        "} {
			got, err := load(t, strings.ReplaceAll(before+strings.Join(lines, "\n"+before), "\t", tab))
			if diff := cmp.Diff(config.Values{"num.partitions": "6"}, got.Values); diff != "" || err != nil {
				t.Errorf("%q gives %v\n%s", before+tab, err, diff)
			}
		}
	}
	got, err := load(t, lines[0]+"\n\tbroker.rack = a\nb\n"+strings.Join(lines[2:], "\n"))
	if diff := cmp.Diff(config.Values{"broker.rack": "a\nb", "num.partitions": "6"}, got.Values); diff != "" || err != nil {
		t.Errorf("a value of two lines gives %v\n%s", err, diff)
	}
}

func TestNoMessageQuotesASecret(t *testing.T) {
	for _, content := range []string{
		"ssl.key.password=\nhunter2", "ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIIhunter2+a/b",
		"delegation.token.secret.key=a${hunter2}",
	} {
		got, err := load(t, content)
		if said := fmt.Sprint(got.Notices, err); strings.Contains(said, "hunter2") || !strings.Contains(said, "f:") {
			t.Errorf("%q gives %s", content, said)
		}
	}
}

func TestALoggedDefaultCountsWhereKsimHasAnother(t *testing.T) {
	got, err := load(t, "\treplica.lag.time.max.ms = 30000\n\tnum.io.threads = 8\n\tnum.network.threads = 9\n\tbroker.rack = null")
	want := configfile.Settings{Values: config.Values{"replica.lag.time.max.ms": "30000"}, Idle: []string{"num.network.threads"}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestErrorsAndNoticesNameLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"a.b=\\\n1\nnum.partitions=${env:NO_SUCH_NAME}":    `f:3: invalid value "${env:NO_SUCH_NAME}"`,
		"num.partitions=${file:/etc/passwd:n}":             "${file:/etc/passwd:n} has no value",
		"broker.rack=${env:NO_SUCH_NAME}":                  "f:1: ${env:NO_SUCH_NAME} has no value",
		"A='1\n2'\nKAFKA_NUM_PARTITIONS=x":                 `f:3: invalid value "x" for num.partitions`,
		"KAFKA_NUM_PARTITIONS=\"1\nA=2":                    "f:1: the file has KAFKA_ variables, but",
		"KAFKA_NODE_ID=1\nnum.partitions=2":                "f:2: the file has KAFKA_ variables, but",
		"services:\n  kafka:\n    KAFKA_NUM_PARTITIONS: 2": "f:1: of a Compose file, give only",
		"\nINFO KafkaConfig values:\n":                     "f:2: no line of the form",
		"KAFKA_AUTO_CREATE_TOPICS_ENABLED=false":           `did you mean "auto.create.topics.enable"?`,
	} {
		got, err := load(t, content)
		if err != nil {
			got.Notices = []string{err.Error()}
		}
		if len(got.Notices) != 1 || !strings.Contains(got.Notices[0], want) {
			t.Errorf("%q gives %q, which should hold %q", content, got.Notices, want)
		}
	}
}

func TestTheNodeOfEachImage(t *testing.T) {
	hostname, _ := os.Hostname()
	jaas := write(t, "KafkaServer {\n  a.PlainLoginModule required url=\"http://a\" user_ann=\"1//2\"\n"+
		"  // user_old=\"x\"\n  user_bob=2;\n};\nServer { b.Digest required user_zoo=\"z\"; };")
	for name, c := range map[string]struct {
		variables []string
		host      string
		want      configfile.Node
	}{
		"apache": {
			variables: []string{
				"KAFKA_NODE_ID=1", "CLUSTER_ID=abc", "KAFKA_PROCESS_ROLES=broker,controller", "KAFKA_CONTROLLER_LISTENER_NAMES=raft",
				"KAFKA_CONTROLLER_QUORUM_VOTERS=1@kafka:9093", "KAFKA_LISTENERS=RAFT://:9093, OUT://:9092,IN://kafka:19092",
				"KAFKA_ADVERTISED_LISTENERS=out://localhost:29092,RAFT://kafka:9093", "KAFKA_CLIENT_USERS=unused",
			},
			want: configfile.Node{
				Listen: []string{"OUT://:9092", "IN://kafka:19092"}, ClusterID: "abc",
				Advertise: []string{"OUT://localhost:29092", "IN://kafka:19092"},
			},
		},
		"bitnami": {
			variables: []string{
				"KAFKA_CFG_NODE_ID=0", "KAFKA_KRAFT_CLUSTER_ID=abc", "KAFKA_CFG_LISTENERS=CLIENT://:9092,CONTROLLER://:9093",
				"KAFKA_CFG_ADVERTISED_LISTENERS=CLIENT://:9092", "KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=CLIENT:SASL_SSL",
				"KAFKA_CLIENT_USERS=ann,bob", "KAFKA_CLIENT_PASSWORDS=1,2",
			},
			host: "::1",
			want: configfile.Node{
				Listen: []string{"CLIENT://[::1]:9092"}, Advertise: []string{"CLIENT://" + hostname + ":9092"}, ClusterID: "abc",
				Users:  map[string]string{"ann": "1", "bob": "2"},
				IsZero: true,
			},
		},
		"confluent": {
			variables: []string{
				"KAFKA_BROKER_ID=7", "KAFKA_ADVERTISED_LISTENERS=SASL_PLAINTEXT://kafka:9092",
				"KAFKA_OPTS=-Xss1m -Djava.security.auth.login.config=" + jaas,
				`KAFKA_LISTENER_NAME_SASL__PLAINTEXT_PLAIN_SASL_JAAS_CONFIG=a.B required user_overridden="x";`,
				`KAFKA_LISTENER_NAME_SASL__PLAINTEXT_PLAIN_SASL_JAAS_CONFIG=a.B required username="x" user_cy="a b";`,
			},
			want: configfile.Node{
				Listen: []string{"SASL_PLAINTEXT://127.0.0.1:9092"}, Advertise: []string{"SASL_PLAINTEXT://kafka:9092"},
				Users:   map[string]string{"ann": "1//2", "bob": "2", "cy": "a b"},
				Notices: []string{"brokers have ids from 0 or 1 on, so the node 7 is broker 1"},
			},
		},
	} {
		node, others, err := configfile.Environment(c.variables).TakeNode(c.host)
		settings, checkErr := others.Check()
		if diff := cmp.Diff(c.want, node); diff != "" || err != nil || checkErr != nil || settings.Idle != nil {
			t.Errorf("%s gives %v, %v, the idle keys %v, and\n%s", name, err, checkErr, settings.Idle, diff)
		}
	}
}

func TestListenersThatNoClientCouldUse(t *testing.T) {
	for variables, want := range map[string]string{
		"KAFKA_LISTENERS=localhost:9092":                                    "is not NAME://HOST:PORT",
		"KAFKA_ADVERTISED_LISTENERS=A://${HOST}:1":                          "is not NAME://HOST:PORT",
		"KAFKA_LISTENERS=A://0.0.0.0:1":                                     "give it a host in advertised.listeners",
		"KAFKA_LISTENERS=A://:1 KAFKA_ADVERTISED_LISTENERS=B://localhost:1": "has B, which listeners lacks",
	} {
		_, _, err := configfile.Environment(strings.Fields(variables)).TakeNode("")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", variables, err)
		}
	}
}
