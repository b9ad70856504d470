//go:build clients

package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ksim/ksim/conformance/internal/serve"
)

// The classes behind kafka-topics.sh and the like.
const (
	kafkaTopics         = "TopicCommand"
	kafkaConfigs        = "ConfigCommand"
	kafkaConsumerGroups = "consumer.group.ConsumerGroupCommand"
	kafkaShareGroups    = "consumer.group.ShareGroupCommand"
	kafkaStreamsGroups  = "streams.StreamsGroupCommand"
	kafkaGetOffsets     = "GetOffsetShell"
	kafkaDeleteRecords  = "DeleteRecordsCommand"
	kafkaLeaderElection = "LeaderElectionCommand"
	kafkaReassign       = "reassign.ReassignPartitionsCommand"
	kafkaACLs           = "AclCommand"
	kafkaFeatures       = "FeatureCommand"
	kafkaTransactions   = "TransactionsCommand"
)

// The cases take turns in one JVM, each with a cluster of its own.
func TestKafkaTools(t *testing.T) {
	t.Parallel()
	shared := startJVM(t, "Tools")
	for _, c := range []struct {
		name  string
		test  func(*testing.T, tools)
		flags []string
	}{
		{"topics", topicsTool, nil},
		{"configs", configsTool, []string{"--set", "num.partitions=2"}},
		{"consumer-groups", consumerGroupsTool, nil},
		{"consumer-groups with KIP-848", kip848GroupsTool, nil},
		{"share-groups", shareGroupsTool, nil},
		{"streams-groups", streamsGroupsTool, nil},
		{"offsets", offsetTools, nil},
		{"leader-election", leaderElectionTool, nil},
		{"reassign-partitions", reassignTool, nil},
		{"acls", aclsTool, []string{"--set", "authorizer.class.name=standard", "--set", "allow.everyone.if.no.acl.found=true"}},
		{"transactions", transactionsTool, nil},
		{"features", featuresTool, []string{"--kafka-version", "3.9", "--set", "2:kafka-version=4.4"}},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, tools{ksim.Start(t, c.flags...), t, shared}) })
	}
	shared.stop(t)
}

// tools aims Kafka's own tools at a cluster.
type tools struct {
	*serve.Cluster
	t   *testing.T
	jvm *answerer
}

// run runs a tool, which must succeed and print something like each pattern.
func (k tools) run(class, arguments string, patterns ...string) {
	k.t.Helper()
	output := k.expect(class, arguments, "exit 0", patterns)
	if strings.Contains(output, "Exception") { // some print an exception and exit with 0
		k.t.Fatalf("%s %s failed:\n%s", class, arguments, output)
	}
}

// refuse runs a tool that must fail.
func (k tools) refuse(class, arguments string, patterns ...string) {
	k.t.Helper()
	k.expect(class, arguments, "exit 1", patterns)
}

// expect matches the patterns with runs of white space as one space.
func (k tools) expect(class, arguments, ending string, patterns []string) string {
	k.t.Helper()
	output, ok := strings.CutSuffix(k.jvm.ask(k.t, class+" --bootstrap-server "+k.Bootstrap+" "+arguments), ending)
	if !ok {
		k.t.Fatalf("%s %s did not end with %s:\n%s", class, arguments, ending, output)
	}
	words := strings.Join(strings.Fields(output), " ")
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(words) {
			k.t.Errorf("%s %s printed nothing like %q:\n%s", class, arguments, pattern, output)
		}
	}
	return output
}

// file returns the path of a new file with that content.
func (k tools) file(content string) string {
	k.t.Helper()
	path := filepath.Join(k.t.TempDir(), "input.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		k.t.Fatal(err)
	}
	return path
}
