//go:build clients

package clients

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/ksim/ksim/conformance/internal/serve"
)

// The classes behind kafka-topics.sh and the like.
const (
	kafkaTopics         = "TopicCommand"
	kafkaConfigs        = "ConfigCommand"
	kafkaGetOffsets     = "GetOffsetShell"
	kafkaConsumerGroups = "consumer.group.ConsumerGroupCommand"
)

// tool runs one of Kafka's own tools, whose output must match every pattern. Runs of white space
// count as one space.
func tool(t *testing.T, cluster *serve.Cluster, class, arguments string, patterns ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := java.with("org.apache.kafka.tools."+class, "--bootstrap-server", cluster.Bootstrap).with(strings.Fields(arguments)...)
	output, err := command.command(ctx).CombinedOutput()
	if err != nil || strings.Contains(string(output), "Exception") { // some print an exception and exit with 0
		t.Fatalf("%s %s failed (%v):\n%s", class, arguments, err, output)
	}
	words := strings.Join(strings.Fields(string(output)), " ")
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(words) {
			t.Errorf("%s %s printed nothing like %q:\n%s", class, arguments, pattern, output)
		}
	}
}

func TestKafkaTopics(t *testing.T) {
	t.Parallel()
	cluster := ksim.Start(t)
	tool(t, cluster, kafkaTopics, "--create --topic orders --replica-assignment 1:2:3,2:3:1 --config retention.ms=3600000")
	cluster.Steps("seed orders value=a value=b partition=1", "stop 1")
	tool(t, cluster, kafkaTopics, "--list", "orders$")
	tool(t, cluster, kafkaTopics, "--describe --topic orders",
		`PartitionCount: 2 ReplicationFactor: 3 Configs: \S*retention.ms=3600000`,
		"Partition: 0 Leader: 2 Replicas: 1,2,3 Isr: 2,3 ")
	tool(t, cluster, kafkaGetOffsets, "--topic orders", "orders:0:0 orders:1:2$")
	tool(t, cluster, kafkaTopics, "--delete --topic orders")
	cluster.Steps("expect topic orders partitions=0")
}

func TestKafkaConfigs(t *testing.T) {
	t.Parallel()
	cluster := ksim.Start(t, "--topic", "orders retention.ms=3600000", "--set", "min.insync.replicas=2")
	tool(t, cluster, kafkaConfigs, "--describe --all --topic orders",
		` retention.ms=3600000 sensitive=false synonyms=\{DYNAMIC_TOPIC_CONFIG:retention.ms=3600000`,
		` cleanup.policy=delete sensitive=false synonyms=\{DEFAULT_CONFIG:log.cleanup.policy=delete\}`)
	tool(t, cluster, kafkaConfigs, "--describe --all --broker 2",
		" min.insync.replicas=2 sensitive=false [^}]*STATIC_BROKER_CONFIG:min.insync.replicas=2")
}

func TestKafkaConsumerGroups(t *testing.T) {
	t.Parallel()
	cluster := ksim.Start(t, "--topic", "orders")
	cluster.Steps("seed orders value=a value=b")
	member := start(t, franzConsume, ordersJob(cluster))
	member.await(2)
	tool(t, cluster, kafkaConsumerGroups, "--describe --group readers --state", "cooperative-sticky Stable 1$")
	member.stop()
	cluster.Steps("seed orders value=c")
	tool(t, cluster, kafkaConsumerGroups, "--list", "^readers$")
	tool(t, cluster, kafkaConsumerGroups, "--describe --group readers", "readers orders 0 2 3 1 ")
	tool(t, cluster, kafkaConsumerGroups, "--reset-offsets --group readers --topic orders --to-offset 1 --execute")
	sameRecords(t, "read after the reset", read(t, client{consume: franzConsume}, ordersJob(cluster), 2), []record{{0, 1, "b"}, {0, 2, "c"}})
}

func TestKafkaConsumerGroupsDescribesAKIP848Group(t *testing.T) {
	t.Parallel()
	cluster := ksim.Start(t, "--topic", "orders partitions=2")
	j := ordersJob(cluster)
	j.protocol = "consumer"
	member := start(t, franzConsume, j)
	cluster.Steps("wait group readers state=Stable assigned=2 within=1m")
	tool(t, cluster, kafkaConsumerGroups, "--describe --group readers --state --verbose", "uniform Stable 2 2 1$")
	tool(t, cluster, kafkaConsumerGroups, "--describe --group readers --members --verbose", " 2 2 orders:0,1 2 orders:0,1$")
	member.stop()
}
