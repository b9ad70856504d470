package broker_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

// neighbours has members of groups and readers without one, all with franz-go's default client id. Each call returns
// when the clients have done what they will.
type neighbours struct{ twoGroups }

func (n neighbours) rest() { time.Sleep(time.Second) }

func (n neighbours) client(options ...kgo.Opt) *kgo.Client {
	defer n.rest()
	return newClient(n.T, n.Cluster, append(options, kgo.Dialer(n.Dial), kgo.FetchMaxWait(400*time.Millisecond))...)
}

func (n neighbours) reader(options ...kgo.Opt) *kgo.Client {
	return n.client(append([]kgo.Opt{kgo.ConsumeTopics("orders")}, options...)...)
}

func (n neighbours) member(group string, options ...kgo.Opt) *kgo.Client {
	return n.reader(append(options, kgo.ConsumerGroup(group), kgo.DisableAutoCommit())...)
}

// idleMember is assigned the partition, and fetches nothing until it is resumed.
func (n neighbours) idleMember(group string) *kgo.Client {
	return n.member(group, kgo.OnPartitionsAssigned(func(_ context.Context, c *kgo.Client, _ map[string][]int32) {
		c.PauseFetchTopics("orders")
	}))
}

func (n neighbours) close(client *kgo.Client) {
	client.Close()
	n.rest()
}

func (n neighbours) add() {
	n.Seed("orders", "a", "b")
	n.rest()
}

func (n neighbours) take(count int, clients ...*kgo.Client) {
	n.Helper()
	for _, client := range clients {
		client.ResumeFetchTopics("orders")
		poll(n.T, client, count)
		n.rest()
	}
}

func (n neighbours) commitAt(member *kgo.Client, offset int64) {
	n.Helper()
	equal(n.T, "commit", member.CommitRecords(limited(n.T), &kgo.Record{Topic: "orders", Offset: offset - 1}), nil)
}

func (n neighbours) moveLeader() {
	n.Cluster.Run(n.Context(), "elect orders/0 broker=2")
	n.rest()
}

func tellStories(t *testing.T, stories map[string]func(neighbours)) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := broker.Start(t, broker.InMemory(), broker.Topic("payments"))
				c.Run(t.Context(), "topic orders replicas=1,2,3")
				story(neighbours{twoGroups{t, c}})
			})
		})
	}
}

var fromTheEnd = kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd())

func TestAnotherConsumersFetchHidesNoSkip(t *testing.T) {
	tellStories(t, map[string]func(neighbours){
		"the reader waited before the member came": func(n neighbours) {
			reader, member := n.reader(), n.idleMember("g")
			n.add()
			n.take(2, reader)
			n.commitAt(member, 2)
			n.want(2, 0)
		},
		"and followed a new leader": func(n neighbours) {
			reader, member := n.reader(), n.idleMember("g")
			n.moveLeader()
			n.add()
			n.take(2, reader)
			n.commitAt(member, 2)
			n.want(0, 2)
		},
		"the reader starts after the member": func(n neighbours) {
			n.add()
			member := n.idleMember("g")
			n.take(2, n.reader())
			n.commitAt(member, 2)
			n.want(0, 2)
		},
		"two readers, one after the other": func(n neighbours) {
			n.add()
			member := n.idleMember("g")
			for range 2 {
				reader := n.reader()
				n.take(2, reader)
				n.close(reader)
			}
			n.commitAt(member, 2)
			n.want(0, 2)
		},
		"the member would resume from its commit": func(n neighbours) {
			n.add()
			first := n.member("g")
			n.take(2, first)
			n.commitAt(first, 2)
			n.close(first)
			n.add()
			second := n.idleMember("g")
			n.take(4, n.reader())
			n.commitAt(second, 4)
			n.want(0, 2)
		},
		"the member has stopped fetching": func(n neighbours) {
			n.add()
			member := n.member("g") // it has fetched two, and is never polled
			n.add()
			n.take(4, n.reader())
			n.commitAt(member, 4)
			n.want(0, 2)
		},
		"after a commit, and an older client begins to read": func(n neighbours) {
			n.add()
			reader, member := n.client(), n.member("g")
			n.commitAt(member, 2)
			n.add()
			reader.AddConsumeTopics("orders")
			n.take(4, reader)
			n.commitAt(member, 4)
			n.want(0, 2)
		},
		"the member starts at the end": func(n neighbours) {
			n.add()
			member := n.member("g", fromTheEnd)
			n.moveLeader()
			n.take(2, n.reader())
			n.commitAt(member, 2)
			n.want(0, 2)
		},
		"and another reader had got there before": func(n neighbours) {
			n.add()
			early := n.reader()
			n.take(2, early)
			n.close(early)
			member := n.member("g", fromTheEnd)
			n.take(2, n.reader())
			n.commitAt(member, 2)
			n.want(0, 2)
		},
		"the reader comes between two members": func(n neighbours) {
			n.close(n.member("g"))
			n.add()
			reader := n.reader()
			n.take(2, reader)
			n.close(reader)
			n.commitAt(n.member("g", fromTheEnd), 2)
			n.want(0, 2)
		},
		"the reader has a further topic": func(n neighbours) {
			n.Cluster.Run(n.Context(), "topic refunds replicas=1,2,3")
			reader, member := n.client(), n.idleMember("g")
			n.add()
			start := map[int32]kgo.Offset{0: kgo.NewOffset().At(0)}
			reader.AddConsumePartitions(map[string]map[int32]kgo.Offset{"orders": start, "refunds": start})
			n.take(2, reader)
			n.commitAt(member, 2)
			n.want(0, 2)
		},
		"the member was never assigned the partition": func(n neighbours) {
			member := n.client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("payments"), kgo.DisableAutoCommit())
			n.add()
			n.take(2, n.reader())
			n.commitAt(member, 2)
			n.want(0, 2)
		},
		"another group goes back": func(n neighbours) {
			n.add()
			skipper, other := n.idleMember("g"), n.member("h")
			n.take(2, other)
			other.SetOffsets(map[string]map[int32]kgo.EpochOffset{"orders": {0: {Epoch: -1, Offset: 0}}})
			n.take(2, other)
			n.commitAt(other, 2)
			n.commitAt(skipper, 2)
			n.want(0, 2)
		},
		"another group restarts": func(n neighbours) {
			n.add()
			skipper, first := n.idleMember("g"), n.member("h")
			n.take(2, first)
			n.close(first)
			second := n.member("h")
			n.take(2, second)
			n.commitAt(second, 2)
			n.commitAt(skipper, 2)
			n.want(0, 2)
		},
		"and commits last": func(n neighbours) {
			n.add()
			skipper, first := n.idleMember("g"), n.member("h")
			n.take(2, first)
			n.close(first)
			second := n.member("h")
			n.take(2, second)
			n.commitAt(skipper, 2)
			n.commitAt(second, 2)
			n.want(0, 4) // either may have skipped them
		},
		"a reader had the records before a clear": func(n neighbours) {
			n.add()
			n.take(2, n.reader())
			n.Cluster.Run(n.Context(), "clear keep=orders")
			n.commitAt(n.member("g", fromTheEnd), 2)
			n.want(2, 0)
		},
		"an earlier member may have had them": func(n neighbours) {
			n.add()
			n.close(n.member("g"))
			n.Cluster.Run(n.Context(), "clear keep=orders")
			n.commitAt(n.member("g", fromTheEnd), 2)
			n.want(0, 2)
		},
		"the audit was cleared": func(n neighbours) {
			reader, member := n.reader(), n.idleMember("g")
			n.Cluster.Run(n.Context(), "clear keep=orders")
			n.add()
			n.take(2, reader)
			n.commitAt(member, 2)
			n.want(2, 0)
		},
	})
}

func TestAReaderBesideACorrectGroupIsNoSkip(t *testing.T) {
	// finish lets the member read and commit what there is.
	finish := func(n neighbours, member *kgo.Client, count int) {
		n.Helper()
		n.take(count, member)
		equal(n.T, "commit", member.CommitUncommittedOffsets(limited(n.T)), nil)
		n.want(0, 0)
	}
	tellStories(t, map[string]func(neighbours){
		"the reader comes first": func(n neighbours) {
			reader, member := n.reader(), n.member("g")
			n.add()
			n.take(2, reader)
			finish(n, member, 2)
		},
		"the reader comes second": func(n neighbours) {
			member, reader := n.member("g"), n.reader()
			n.add()
			n.take(2, reader)
			finish(n, member, 2)
		},
		"the reader overtakes the member": func(n neighbours) {
			n.add()
			member := n.idleMember("g")
			n.take(2, n.reader())
			finish(n, member, 2)
		},
		"the reader stops early, and the leader moves": func(n neighbours) {
			n.add()
			member := n.member("g")
			n.reader()
			finish(n, member, 2)
			n.add()
			finish(n, member, 2)
			n.moveLeader()
			n.add()
			finish(n, member, 2)
		},
		"the reader starts at the end": func(n neighbours) {
			n.add()
			member := n.member("g")
			n.reader(fromTheEnd)
			finish(n, member, 2)
		},
		"both follow a new leader": func(n neighbours) {
			n.reader()
			member := n.member("g")
			n.moveLeader()
			for range 2 {
				n.add()
				finish(n, member, 2)
			}
		},
		"a producer starts before the member fetches": func(n neighbours) {
			member := n.idleMember("g")
			equal(n.T, "write", n.client().ProduceSync(limited(n.T), kgo.StringRecord("a")).FirstErr(), nil)
			finish(n, member, 1)
		},
		"a reader of the same topic under another member's id": func(n neighbours) {
			first := n.member("g")
			reader := n.reader()
			n.close(first)
			n.add()
			n.take(2, reader)
			finish(n, n.member("g", kgo.ClientID("second")), 2)
		},
		"the member goes back to the start": func(n neighbours) {
			n.add()
			first := n.member("g")
			finish(n, first, 2)
			n.close(first)
			n.add()
			finish(n, n.member("g", kgo.AdjustFetchOffsetsFn(func(
				context.Context, map[string]map[int32]kgo.Offset,
			) (map[string]map[int32]kgo.Offset, error) {
				return map[string]map[int32]kgo.Offset{"orders": {0: kgo.NewOffset().AtStart()}}, nil
			})), 4)
		},
		"members read and commit across a clear": func(n neighbours) {
			n.add()
			first := n.member("g")
			n.Cluster.Run(n.Context(), "clear keep=orders")
			finish(n, first, 2)
			n.close(first)
			n.Cluster.Run(n.Context(), "clear keep=orders")
			n.add()
			finish(n, n.member("g"), 2)
		},
		"two groups, of which one restarts": func(n neighbours) {
			n.add()
			g, first := n.member("g"), n.member("h")
			n.take(2, first)
			n.close(first)
			second := n.member("h")
			finish(n, second, 2)
			finish(n, g, 2)
		},
		"two groups, of which one hands the partition on": func(n neighbours) {
			first, second := n.member("g"), n.member("g")
			time.Sleep(10 * time.Second) // for the rebalance
			h := n.member("h")
			n.close(first)
			time.Sleep(10 * time.Second)
			n.add()
			n.take(2, h)
			finish(n, second, 2)
			equal(n.T, "commit", h.CommitUncommittedOffsets(limited(n.T)), nil)
			n.want(0, 0)
		},
		"a reader starts at the end between two members": func(n neighbours) {
			n.add()
			first := n.member("g")
			finish(n, first, 2)
			n.close(first)
			n.add()
			n.reader(fromTheEnd)
			finish(n, n.member("g"), 2)
		},
		"two groups, of which one commits and goes": func(n neighbours) {
			g, h := n.member("g"), n.member("h")
			n.add()
			finish(n, h, 2)
			n.close(h)
			finish(n, g, 2)
		},
	})
}
