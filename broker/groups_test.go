package broker_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

// billing returns a member of the group "billing" that reads "orders" and commits only when told to.
func billing(t *testing.T, c *broker.Cluster, clientID string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	return newClient(t, c, append([]kgo.Opt{
		kgo.ClientID(clientID), kgo.ConsumerGroup("billing"), kgo.ConsumeTopics("orders"),
		kgo.DisableAutoCommit(), kgo.HeartbeatInterval(5 * time.Millisecond),
	}, options...)...)
}

func commitPolled(t *testing.T, client *kgo.Client) {
	t.Helper()
	if err := client.CommitUncommittedOffsets(limited(t)); err != nil {
		t.Fatalf("committing: %v", err)
	}
}

func TestSecondMemberResumesAtTheFirstOnesCommit(t *testing.T) {
	for name, between := range map[string]string{
		"healthy":            "expect group billing state=Empty",
		"coordinator killed": "kill coordinator:billing\nsettle\nexpect broker last state=down",
	} {
		t.Run(name, func(t *testing.T) {
			c := orders(t)
			c.Seed("orders", "a", "b", "c", "d")
			first := billing(t, c, "first")
			equal(t, "first", poll(t, first, 2), []string{"a", "b"})
			commitPolled(t, first)
			first.Close()
			c.Run(limited(t), between+"\nexpect offset billing orders/0 committed=2 lag=2")

			second := billing(t, c, "second")
			equal(t, "second", poll(t, second, 2), []string{"c", "d"})
			commitPolled(t, second)
			c.WaitCommitted(limited(t), "billing", "orders", 0, 4)
			c.WaitCaughtUp(limited(t), "billing")
			equal(t, "offsets", c.Groups()[0].Offsets, []broker.GroupOffset{{Topic: "orders", Committed: 4, Metadata: c.Group("billing").Members[0].ID}})
		})
	}
}

func TestWithoutACommitTheResetPolicyDecides(t *testing.T) {
	c := orders(t)
	c.Seed("orders", "old")
	earliest := billing(t, c, "earliest")
	equal(t, "from the start", poll(t, earliest, 1), []string{"old"})
	earliest.Close()
	equal(t, "progress", c.GroupOffset("billing", "orders", 0), broker.GroupOffset{Topic: "orders", Committed: broker.NoOffset, Lag: 1})

	latest := billing(t, c, "latest", kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	c.Run(limited(t), "wait parked fetch orders/0 client=latest within=3m")
	c.Seed("orders", "new")
	equal(t, "from the end", poll(t, latest, 1), []string{"new"})
}

func TestRebalanceMakesAClientJoinAgain(t *testing.T) {
	c := orders(t)
	client := billing(t, c, "worker")
	c.WaitStable(limited(t), "billing", 1)
	c.Rebalance("billing")
	c.WaitStable(limited(t), "billing", 1)
	id, generation := client.GroupMetadata()
	equal(t, "generation", generation, 2)
	equal(t, "members", c.Group("billing").Members, []broker.Member{
		{ID: id, ClientID: "worker", Host: "127.0.0.1", Leader: true, Assigned: map[string][]int32{"orders": {0}}},
	})
}

func TestEvictedClientLosesItsSessionAndComesBack(t *testing.T) {
	for name, evict := range map[string]func(*broker.Cluster) error{
		"one": func(c *broker.Cluster) error { return c.Evict("billing", "worker") },
		"all": func(c *broker.Cluster) error { return c.EvictAll("billing") },
	} {
		t.Run(name, func(t *testing.T) {
			c := orders(t)
			client := billing(t, c, "worker")
			c.WaitStable(limited(t), "billing", 1)
			before := c.Group("billing").Members[0].ID
			evict(c)
			if err := client.PollFetches(limited(t)).Err(); !errors.Is(err, kerr.UnknownMemberID) {
				t.Fatalf("the client saw %v", err)
			}
			c.WaitStable(limited(t), "billing", 1)
			equal(t, "same member id", c.Group("billing").Members[0].ID == before, false)
		})
	}
}

func TestExpireClientsFreesThePartitionsOfAClientThatIsGone(t *testing.T) {
	c := orders(t)
	gone := billing(t, c, "gone", kgo.InstanceID("gone")) // a static member does not leave when it closes
	c.WaitStable(limited(t), "billing", 1)
	heir := billing(t, c, "heir")
	c.WaitStable(limited(t), "billing", 2)
	gone.Close()
	c.Advance(time.Hour)
	equal(t, "members", len(c.Group("billing").Members), 2)

	// The broker notices the closed sockets a moment after Close returns.
	for ctx := limited(t); len(c.Group("billing").Members) > 1 && ctx.Err() == nil; {
		c.ExpireClients()
	}
	c.Seed("orders", "a")
	equal(t, "values", poll(t, heir, 1), []string{"a"})
}

func TestMovedCoordinatorKeepsTheGroup(t *testing.T) {
	c := orders(t)
	c.Seed("orders", "a")
	client := billing(t, c, "worker")
	poll(t, client, 1)
	before := c.Group("billing")
	c.MoveCoordinator("billing")
	equal(t, "same coordinator", c.Coordinator("billing") == before.Coordinator, false)
	commitPolled(t, client)
	c.MoveCoordinatorTo("billing", before.Coordinator)
	after := c.Group("billing")
	equal(t, "committed", after.Offsets[0].Committed, 1)
	after.Offsets = before.Offsets
	equal(t, "group", after, before)
}

func TestSlowLoadShowsAsLoadInProgress(t *testing.T) {
	c := orders(t)
	c.Run(limited(t), "commit group=billing orders/0 offset=0")
	c.SlowLoad(time.Minute)
	c.MoveCoordinator("billing")
	coordinator := newClient(t, c).Broker(int(c.Coordinator("billing")))
	describe := func() int16 {
		resp, err := (&kmsg.DescribeGroupsRequest{Groups: []string{"billing"}}).RequestWith(limited(t), coordinator)
		if err != nil {
			t.Fatal(err)
		}
		return resp.Groups[0].ErrorCode
	}
	equal(t, "while it loads", describe(), kerr.CoordinatorLoadInProgress.Code)
	c.Advance(time.Minute)
	equal(t, "afterwards", describe(), 0)
}

func TestGroupStepsNameTheWrongWord(t *testing.T) {
	c, err := broker.New(broker.ManualClock(), broker.Topic("orders"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	billing(t, c, "worker")
	if err := c.WaitStable(limited(t), "billing", 1); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"rebalance biling":                  `did you mean "billing"?`,
		"kill coordinator:biling":           `did you mean "billing"?`,
		"expect group biling members=1":     `did you mean "billing"?`,
		"expect offset biling orders/0":     `did you mean "billing"?`,
		"evict billing wrker":               `did you mean "worker"?`,
		"move-coordinator billing broker=9": "there is no broker 9",
		"slow-load 9999d":                   "at most a year",
	} {
		if err := c.Run(limited(t), line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
	equal(t, "generation", c.Group("billing").Generation, 1)
}
