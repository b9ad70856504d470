//go:build differential

package differential

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/steps"
)

// settings are those of both clusters.
var settings = []string{
	// With one thread of each kind, a broker takes requests in the order in which they came.
	"num.io.threads=1", "num.network.threads=1", "group.coordinator.threads=1",
	// Every name has the same coordinator.
	"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1", "transaction.state.log.min.isr=1",
	// Nothing depends on how fast the steps come.
	"group.initial.rebalance.delay.ms=0", "group.consumer.assignment.interval.ms=0", "group.consumer.assignor.offload.enable=false",
	"group.streams.initial.rebalance.delay.ms=0", "group.streams.assignment.interval.ms=0",
	"replica.lag.time.max.ms=60000", "broker.session.timeout.ms=60000", "auto.create.topics.enable=false", "auto.leader.rebalance.enable=false",
	// The usual assignor leaves Kafka no choice, and groups fill up.
	"group.consumer.assignors=range,uniform", "group.max.size=3", "group.consumer.max.size=3",
	"group.streams.max.size=3", "group.streams.num.standby.replicas=1",
	// The same for share groups, whose locks outlast a sequence.
	"share.coordinator.state.topic.num.partitions=1", "share.coordinator.state.topic.min.isr=1",
	"group.share.assignment.interval.ms=0", "group.share.assignor.offload.enable=false",
	"group.share.max.size=3", "group.share.record.lock.duration.ms=60000",
	// Sequences are quick, and leave little behind.
	"controller.quorum.append.linger.ms=0", "default.replication.factor=3", "log.segment.delete.delay.ms=1000", "log.index.size.max.bytes=65536",
	"transactional.id.expiration.ms=300000", "transaction.remove.expired.transaction.cleanup.interval.ms=60000",
}

// produceWait outlasts the 100 ms for which a write waits for an earlier transaction to end. Otherwise the pace of
// the steps would decide where it lands in the log.
const produceWait = 150 * time.Millisecond

const barrierGroup = observe.Namespace + "barrier"

var standingTopics = []string{"standing-a", "standing-b"}

// furnish creates the topics that all sequences share, unless they exist.
func furnish(c *client) {
	request := &kmsg.CreateTopicsRequest{Version: 4, TimeoutMillis: longMillis}
	add := func(name string, replicas ...[]int32) {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: observe.Assignment(replicas...)})
	}
	add("__consumer_offsets", []int32{groupCoordinator})
	add("__transaction_state", []int32{txnCoordinator})
	add("__share_group_state", []int32{shareCoordinator})
	add(standingTopics[0], []int32{3}, []int32{3}, []int32{3}, []int32{3})
	add(standingTopics[1], []int32{3}, []int32{3})
	for i := range 2 {
		request.Topics[i].Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: new("compact")}}
	}
	c.ask(call{to: 1, request: request})
}

// onKsim plays a sequence on a new cluster. In a synctest bubble it is certain which requests are held.
func onKsim(t *testing.T, prefix string, sequence []step, more []string) (turns []turn) {
	now := time.Now()
	var stopped error
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(now))
		stopped = observe.Run(func() { turns = playOnKsim(prefix, sequence, more) })
	})
	must(stopped)
	return turns
}

func playOnKsim(prefix string, sequence []step, more []string) (turns []turn) {
	options := server.Options{Core: core.Options{Brokers: 3, ColdStart: true, Settings: config.Values{}}, Listeners: []server.Listener{{Host: "127.0.0.1", InMemory: true}}}
	for _, pairs := range [][]string{settings, more} {
		must(steps.AddSettings(options.Core.Settings, pairs))
	}
	cluster, err := server.New(options)
	must(err)
	defer cluster.Close()
	defer func() { must(cluster.Broken()) }() // says more than the refused connections that follow
	cluster.Admit()
	addrs := cluster.Addresses(0)
	c := newClient(func(broker int32) *observe.Conn {
		socket, err := cluster.Dial(context.Background(), addrs[broker-1])
		must(err)
		return observe.Over(socket)
	})
	defer c.close()
	furnish(c)
	p := &player{client: c, world: newWorld(prefix), names: observe.NewCluster(addrs).Session(prefix), sync: func() {}, publish: func() {}}
	p.quiesce = func(e *exchange) {
		if time.Sleep(5 * time.Millisecond); e.request.Key() == kmsg.Produce.Int16() {
			e.await(produceWait)
		} else if isOneOf(e.request, kmsg.ShareFetch) {
			e.await(answerPatience)
		}
	}
	p.begin()
	for i, s := range sequence {
		turns = append(turns, p.play(i+1, s, nil))
	}
	return turns
}

func must(err error) {
	if err != nil {
		panic(observe.Stopped(err.Error()))
	}
}

// reference is one worker's way to Kafka.
type reference struct {
	*client
	cluster *observe.Cluster
	chores  *observe.Session
}

func newReference(addrs []string, name string) *reference {
	k := &reference{cluster: observe.NewCluster(addrs)}
	k.chores = k.cluster.Session(name)
	k.client = newClient(func(broker int32) *observe.Conn {
		conn, err := observe.Dial(addrs[broker-1])
		must(err)
		return conn
	})
	return k
}

// prepare checks the settings of a cluster, and waits until its coordinators serve.
func (k *reference) prepare() {
	describe := &kmsg.DescribeConfigsRequest{Version: 1, Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}}}
	for _, c := range observe.Do(k.chores, 1, describe).Resources[0].Configs {
		for _, pair := range settings {
			if want, ok := strings.CutPrefix(pair, c.Name+"="); ok && c.Value != nil && *c.Value != want {
				must(fmt.Errorf("the search needs a Kafka with %s, not %s", pair, *c.Value))
			}
		}
	}
	furnish(k.client)
	k.chores.Sync()
	k.chores.Coordinator(observe.Transaction, "any")
	for broker := int32(1); broker <= 3; broker++ {
		observe.Await(k.chores, broker, &kmsg.InitProducerIDRequest{}, func(r *kmsg.InitProducerIDResponse) bool { return r.ErrorCode == 0 })
		observe.Await(k.chores, broker, &kmsg.ListGroupsRequest{}, func(r *kmsg.ListGroupsResponse) bool { return r.ErrorCode == 0 })
		observe.Await(k.chores, broker, &kmsg.ListTransactionsRequest{}, func(r *kmsg.ListTransactionsResponse) bool { return r.ErrorCode == 0 })
	}
}

func (k *reference) player(prefix string) *player {
	p := &player{client: k.client, world: newWorld(prefix), names: k.cluster.Session(prefix), sync: k.chores.Sync}
	// The first round trip may overtake the request. The second follows it through the broker and its coordinator.
	p.quiesce = func(e *exchange) {
		for range 2 {
			k.ask(call{to: e.to, request: &kmsg.OffsetFetchRequest{Version: 7, Group: barrierGroup, RequireStable: true}})
		}
	}
	p.publish = func() {
		k.ask(call{to: groupCoordinator, request: &kmsg.OffsetCommitRequest{Version: 8, Group: barrierGroup, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: standingTopics[0], Partitions: []kmsg.OffsetCommitRequestTopicPartition{{}}},
		}}})
	}
	p.begin()
	return p
}

// clean deletes a sequence's topic and groups. Its transactions time out, and their ids expire.
func (k *reference) clean(w *world) {
	k.dropHeld()
	if w.sharers != nil {
		k.emptyShareGroups(w)
	}
	if w.topology != nil {
		k.emptyStreamsGroups(w)
	}
	ids := []string{w.group(), w.prefix + "other"}
	classic := k.ask(call{to: groupCoordinator, request: &kmsg.DescribeGroupsRequest{Groups: ids}}).Response.(*kmsg.DescribeGroupsResponse)
	modern := k.ask(call{to: groupCoordinator, request: &kmsg.ConsumerGroupDescribeRequest{Groups: ids}}).Response.(*kmsg.ConsumerGroupDescribeResponse)
	leave := func(group, member string) {
		k.ask(call{to: groupCoordinator, request: &kmsg.LeaveGroupRequest{Group: group, MemberID: member}})
	}
	for i := range ids {
		for _, m := range classic.Groups[i].Members {
			leave(classic.Groups[i].Group, m.MemberID)
		}
		for _, m := range modern.Groups[i].Members {
			leave(modern.Groups[i].Group, m.MemberID)
		}
	}
	k.ask(call{to: groupCoordinator, request: &kmsg.DeleteGroupsRequest{Groups: ids}})
	// Last, since Kafka tries for half a minute to delete a share group's state of a topic that is gone.
	if len(w.own.partitions) > 0 {
		k.ask(call{to: 1, request: &kmsg.DeleteTopicsRequest{
			Version: 5, TopicNames: []string{w.own.name}, TimeoutMillis: longMillis,
		}})
	}
}
