//go:build clients

package clients

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func topicsTool(_ *testing.T, k tools) {
	k.run(kafkaTopics, "--create --topic orders --replica-assignment 1:2:3,2:3:1 --config retention.ms=3600000", "^Created topic orders")
	k.refuse(kafkaTopics, "--create --topic orders", "TopicExistsException")
	k.run(kafkaTopics, "--alter --topic orders --partitions 3")
	k.Steps("expect topic orders partitions=3")
	k.run(kafkaTopics, "--list", "^orders$")
	k.Steps("stall 3", "seed orders value=a partition=0", "settle")
	k.run(kafkaTopics, "--describe --topic orders",
		`PartitionCount: 3 ReplicationFactor: 3 Configs: \S*retention.ms=3600000`,
		"Partition: 0 Leader: 1 Replicas: 1,2,3 Isr: 1,2 ")
	k.run(kafkaTopics, "--describe --under-replicated-partitions", "^Topic: orders Partition: 0 ")
	k.run(kafkaTopics, "--delete --topic orders")
	k.Steps("expect topic orders partitions=0")
}

func configsTool(_ *testing.T, k tools) {
	k.Steps("topic orders replicas=1,2,3 retention.ms=3600000")
	k.run(kafkaConfigs, "--describe --all --topic orders",
		` retention.ms=3600000 sensitive=false synonyms=\{DYNAMIC_TOPIC_CONFIG:retention.ms=3600000`,
		` cleanup.policy=delete sensitive=false synonyms=\{DEFAULT_CONFIG:log.cleanup.policy=delete\}`)
	k.run(kafkaConfigs, "--describe --all --broker 2", " num.partitions=2 sensitive=false [^}]*STATIC_BROKER_CONFIG:num.partitions=2")

	k.run(kafkaConfigs, "--alter --topic orders --add-config max.message.bytes=10 --delete-config retention.ms", "^Completed updating")
	k.run(kafkaConfigs, "--describe --topic orders", `are: max.message.bytes=10 [^}]*\}$`)
	k.Steps("produce orders value=a", "expect result error=MESSAGE_TOO_LARGE")
	k.refuse(kafkaConfigs, "--alter --topic orders --add-config retention.ms=soon", "InvalidConfigurationException")

	k.run(kafkaConfigs, "--alter --broker-defaults --add-config message.max.bytes=20", "^Completed updating")
	k.run(kafkaConfigs, "--describe --broker-defaults", "DYNAMIC_DEFAULT_BROKER_CONFIG:message.max.bytes=20")
	k.Steps("topic payments", "produce payments value=a", "expect result error=MESSAGE_TOO_LARGE")
	k.run(kafkaConfigs, "--alter --broker 2 --add-config message.max.bytes=30", "^Completed updating")
	k.run(kafkaConfigs, "--describe --broker 2", "DYNAMIC_BROKER_CONFIG:message.max.bytes=30, DYNAMIC_DEFAULT_BROKER_CONFIG:message.max.bytes=20")

	k.run(kafkaConfigs, "--alter --client billing --add-config producer_byte_rate=1024", "^Completed updating")
	k.run(kafkaConfigs, "--describe --client billing", "'billing' are producer_byte_rate=1024")
}

func consumerGroupsTool(t *testing.T, k tools) {
	k.Steps("topic orders", "seed orders value=a value=b")
	member := start(t, franzConsume, ordersJob(k.Cluster))
	member.await(2)
	k.run(kafkaConsumerGroups, "--describe --group readers --state", "cooperative-sticky Stable 1$")
	k.run(kafkaConsumerGroups, "--describe --group readers --members --verbose", `readers kgo-\S+ /127.0.0.1 kgo 1 .*orders:0`)
	k.expect(kafkaConsumerGroups, "--delete --group readers", "exit 0", []string{"GroupNotEmptyException"})
	member.stop()

	k.Steps("seed orders value=c")
	k.run(kafkaConsumerGroups, "--list", "^readers$")
	k.run(kafkaConsumerGroups, "--describe --group readers", "readers orders 0 2 3 1 ")
	k.run(kafkaConsumerGroups, "--reset-offsets --group readers --all-topics --to-earliest --dry-run", "readers orders 0 0$")
	k.Steps("expect offset readers orders/0 committed=2")
	k.run(kafkaConsumerGroups, "--reset-offsets --group readers --topic orders --to-offset 1 --execute", "readers orders 0 1$")
	sameRecords(t, "read after the reset", read(t, client{consume: franzConsume}, ordersJob(k.Cluster), 2), []record{{0, 1, "b"}, {0, 2, "c"}})

	k.run(kafkaConsumerGroups, "--delete-offsets --group readers --topic orders", "orders 0 Successful$")
	k.Steps("expect offset readers orders/0 committed=none", "expect group readers state=Empty")
	k.run(kafkaConsumerGroups, "--delete --group readers", "was successful")
	k.Steps("expect group readers state=Dead")
}

func kip848GroupsTool(t *testing.T, k tools) {
	k.Steps("topic orders partitions=2")
	j := ordersJob(k.Cluster)
	j.protocol = "consumer"
	member := start(t, franzConsume, j)
	k.Steps("wait group readers state=Stable assigned=2 within=3m")
	k.run(kafkaConsumerGroups, "--describe --group readers --state --verbose", "uniform Stable 2 2 1$")
	k.run(kafkaConsumerGroups, "--describe --group readers --members --verbose", " 2 2 orders:0,1 2 orders:0,1$")
	member.stop()
}

func offsetTools(_ *testing.T, k tools) {
	k.Steps("topic orders partitions=2")
	for _, ms := range []string{"1000", "3000", "2000"} {
		k.Steps(`seed orders partition=1 record="{\"value\": ` + ms + `, \"timestamp\": ` + ms + `}"`)
	}
	k.run(kafkaGetOffsets, "--topic orders", "^orders:0:0 orders:1:3$")
	k.run(kafkaGetOffsets, "--topic orders --time 1500", "^orders:1:1$")
	k.run(kafkaGetOffsets, "--topic-partitions orders:1 --time max-timestamp", "^orders:1:1$")

	plan := k.file(`{"version": 1, "partitions": [{"topic": "orders", "partition": 1, "offset": 2}]}`)
	k.run(kafkaDeleteRecords, "--offset-json-file "+plan, "partition: orders-1 low_watermark: 2$")
	k.Steps("expect partition orders/1 log-start=2 values=2000")
	k.run(kafkaGetOffsets, "--topic orders --time earliest", "^orders:0:0 orders:1:2$")
}

func leaderElectionTool(_ *testing.T, k tools) {
	const preferred = "--election-type preferred --topic orders --partition 0"
	k.Steps("topic orders replicas=1,2", "elect orders/0 broker=2")
	k.run(kafkaLeaderElection, preferred, `^Successfully completed leader election \(PREFERRED\) for partitions orders-0$`)
	k.Steps("expect partition orders/0 leader=1")
	k.run(kafkaLeaderElection, preferred, "^Valid replica already elected")

	k.Steps("stop 2", "produce orders value=a", "stop 1", "start 2", "settle", "expect partition orders/0 leader=none")
	k.run(kafkaLeaderElection, "--election-type unclean --all-topic-partitions", `Successfully completed leader election \(UNCLEAN\) for partitions orders-0`)
	k.Steps("expect partition orders/0 leader=2 records=0", "expect audit lost=1")
}

func reassignTool(_ *testing.T, k tools) {
	k.Steps("topic orders replicas=1,2", "seed orders value=a value=b", "stall 3")
	topics := k.file(`{"version": 1, "topics": [{"topic": "orders"}]}`)
	k.run(kafkaReassign, "--generate --broker-list 2,3 --topics-to-move-json-file "+topics, `Current .*"replicas":\[1,2\].* Proposed .*"replicas":\[(2,3|3,2)\]`)

	plan := " --reassignment-json-file " + k.file(`{"version": 1, "partitions": [{"topic": "orders", "partition": 0, "replicas": [3, 2]}]}`)
	k.run(kafkaReassign, "--execute"+plan, "Successfully started partition reassignment for orders-0")
	k.run(kafkaReassign, "--cancel"+plan, "Successfully cancelled partition reassignment for: orders-0")
	k.Steps("expect partition orders/0 replicas=2,1") // Kafka too keeps the order that they had during the move
	k.run(kafkaReassign, "--list", "^No partition reassignments found")

	k.run(kafkaReassign, "--execute --throttle 1000000"+plan, "Successfully started")
	k.run(kafkaReassign, "--list", "orders-0: replicas: 3,2,1. adding: 3. removing: 1.")
	k.run(kafkaReassign, "--verify"+plan, "orders-0 is still in progress")
	k.run(kafkaConfigs, "--describe --topic orders", "follower.replication.throttled.replicas=0:3 ")

	k.Steps("heal", "wait partition orders/0 replicas=3,2 leader=3 values=a,b")
	k.run(kafkaReassign, "--verify"+plan, "orders-0 is completed", "Clearing topic-level throttles on topic orders")
	k.run(kafkaConfigs, "--describe --topic orders", "are:$")
}

func aclsTool(_ *testing.T, k tools) {
	const (
		producer = " --allow-principal User:alice --producer --topic orders"
		prefixed = " --deny-principal User:bob --operation Read --topic ord --resource-pattern-type prefixed"
	)
	k.Steps("topic orders", "topic payments")
	k.run(kafkaACLs, "--add"+producer, "^Adding ACLs")
	k.run(kafkaACLs, "--add"+prefixed, "^Adding ACLs")
	k.run(kafkaACLs, "--list --topic orders --resource-pattern-type match",
		`name=orders, patternType=LITERAL[^P]*principal=User:alice, host=\*, operation=WRITE, permissionType=ALLOW`,
		`name=ord, patternType=PREFIXED\S* \(principal=User:bob, host=\*, operation=READ, permissionType=DENY\)`)
	// The tools are User:ANONYMOUS, who may use only what has no ACL.
	k.run(kafkaTopics, "--list", "^payments$")

	k.run(kafkaACLs, "--remove --force"+producer)
	k.run(kafkaACLs, "--list", `^Current ACLs for resource \S+ name=ord, [^(]*\(principal=User:bob[^(]*$`)
	k.run(kafkaACLs, "--remove --force"+prefixed)
	k.run(kafkaACLs, "--list", "^$")
	k.run(kafkaTopics, "--list", "^orders payments$")
}

func transactionsTool(t *testing.T, k tools) {
	k.Steps("topic orders replicas=1,2,3", "seed orders value=a")
	producer, err := franzClient(ordersJob(k.Cluster), kgo.TransactionalID("billing"), kgo.TransactionTimeout(10*time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	if err := producer.BeginTransaction(); err != nil {
		t.Fatal(err)
	}
	if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr(); err != nil {
		t.Fatal(err)
	}

	k.run(kafkaTransactions, "list", `TransactionState billing \d \d+ Ongoing$`)
	k.run(kafkaTransactions, "describe --transactional-id billing", `\d billing \d+ 0 Ongoing 600000 \d+ \d+ orders-0$`)
	k.run(kafkaTransactions, "describe-producers --topic orders --partition 0", `CurrentTransactionStartOffset \d+ 0 -1 0 \d+ 1$`)
	k.Steps("expect partition orders/0 last-stable=1")
	k.run(kafkaTransactions, "find-hanging --broker-id 1 --max-transaction-timeout 0", `Duration\(min\)$`)

	k.run(kafkaTransactions, "forceTerminateTransaction --transactionalId billing")
	k.Steps("wait partition orders/0 last-stable=3")
	k.run(kafkaTransactions, "describe-producers --topic orders --partition 0", ` None$`)
	if producer.EndTransaction(t.Context(), kgo.TryCommit) == nil {
		t.Error("the producer committed a transaction that the tool had ended")
	}
}

func featuresTool(_ *testing.T, k tools) {
	k.run(kafkaFeatures, "describe", `metadata.version .* FinalizedVersionLevel: 3.9-IV0`)
	k.refuse(kafkaFeatures, "upgrade --feature group.version=1", "before broker 1 is upgraded")
	k.Steps("upgrade all 4.4")
	k.run(kafkaFeatures, "upgrade --release-version 4.0", "metadata.version was upgraded to 25")
	k.run(kafkaFeatures, "downgrade --feature metadata.version=23", "metadata.version was downgraded to 23")
	k.refuse(kafkaFeatures, "downgrade --feature metadata.version=21", "cannot be lowered below 23")
	k.run(kafkaFeatures, "disable --feature group.version", "group.version was disabled")
	k.Steps("expect controller metadata.version=23 group.version=0 transaction.version=2", "upgrade 1 4.0")
}
