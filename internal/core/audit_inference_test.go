package core_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
)

// wantSure checks the count of a kind, and how many more its doubts allow.
func (l *lab) wantSure(kind audit.Kind, count, doubted int) {
	l.t.Helper()
	l.wantFound(kind, count)
	report, got := l.Audit(), 0
	for _, d := range report.Undecided {
		if d.Kind == kind {
			got += d.Count
		}
	}
	l.equal("doubts in "+report.String(), got, doubted)
	l.equal("Err is nil", report.Err(kind) == nil, count+doubted == 0)
}

// writeStamped sends one record that was made some milliseconds after the start.
func (c *client) writeStamped(value string, millis int64) {
	record := batch.Record{Value: []byte(value), Timestamp: epoch.UnixMilli() + millis}
	c.send(produceRequest("t", 1, batch.Build(batch.Options{}, record).Bytes))
}

func (l *lab) refuseNextWrite() {
	l.fault(faults.Inject{API: "produce", Error: "NOT_ENOUGH_REPLICAS", Count: 1})
}

func TestAuditFindsARetryAfterThousandsOfBatches(t *testing.T) {
	l := newLab(t)
	producer := l.dial(1)
	l.refuseNextWrite()
	for i := range 3000 {
		producer.writeStamped(fmt.Sprint(i), 0)
	}
	producer.writeStamped("0", 0)
	l.wantSure(audit.Reordered, 1, 0)
}

func TestAuditTellsProducersWithOneClientIDApart(t *testing.T) {
	l := newLab(t)
	one, other := l.dial(1), l.dial(1)
	l.dropNextAnswer()
	one.writeStamped("a", 0)
	other.writeStamped("b", 1)
	other.writeStamped("c", 2)
	l.dial(1).writeStamped("a", 0)
	l.wantSure(audit.Reordered, 0, 0)
	l.wantSure(audit.Duplicated, 1, 0)
	l.equal("the copy's offset", l.wantFound(audit.Duplicated, 1)[0].Offset, int64(3))
	l.equal("acknowledged", l.Audit().Acknowledged, 3)
}

func TestAuditTrustsATimestampAmongEqualRecordsOnlyFromOneProducer(t *testing.T) {
	for producers, sure := range map[int]int{1: 1, 2: 0} {
		l := newLab(t)
		var last *client
		for i := range producers {
			last = l.dial(1)
			last.writeStamped("a", int64(i))
		}
		l.dropNextAnswer()
		last.writeStamped("a", 5)
		l.dial(1).writeStamped("a", 5)
		l.wantSure(audit.Duplicated, sure, 1-sure)
	}
}

func TestAuditTellsIdempotentProducersApart(t *testing.T) {
	l := newLab(t)
	write := func(on *client, id int64) {
		on.send(produceRequest("t", -1, l.batch(batch.Options{Producer: &batch.Producer{ID: id}}, "same")))
	}
	one, other := l.dial(1), l.dial(1)
	l.dropNextAnswer()
	write(one, 1)
	write(other, 2)
	write(l.dial(1), 3)
	write(l.dial(1), 1)
	l.wantSure(audit.Duplicated, 0, 0)
	l.equal("acknowledged", l.Audit().Acknowledged, 3)
}

func TestAuditIsUndecidedAboutAnEqualRecordWithANewTimestamp(t *testing.T) {
	for earlier, want := range map[string][2]int{"other": {1, 0}, "a": {0, 1}} {
		l := newLab(t)
		producer := l.dial(1)
		producer.writeStamped(earlier, 0)
		l.dropNextAnswer()
		producer.writeStamped("a", 1)
		l.dial(1).writeStamped("a", 2)
		l.wantSure(audit.Duplicated, want[0], want[1])
	}
}

func TestAuditIsUndecidedAboutAConnectionThatMayBeAnothers(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Inject{API: "produce", DropRequest: true, Count: 1})
	l.dial(1).writeStamped("a", 0)
	between := l.dial(1)
	between.writeStamped("b", 1)
	between.conn.Close()
	l.dial(1).writeStamped("a", 0)
	l.wantSure(audit.Reordered, 0, 1)
}

func TestAuditIsUndecidedAboutARequestThatComesAgainWhole(t *testing.T) {
	l := newLab(t)
	l.topic("u")
	l.fault(faults.Inject{API: "produce", Topic: "u", Error: "NOT_ENOUGH_REPLICAS", Count: 1})
	producer := l.dial(1)
	for range 2 {
		request := produceRequest("t", -1, l.batchOf("a"))
		request.Topics = append(request.Topics, produceRequest("u", -1, l.batchOf("b")).Topics...)
		producer.send(request)
		l.skip(1e8)
	}
	l.wantValues(1, "a", "a")
	l.wantSure(audit.Duplicated, 0, 1)
}

func TestAuditTakesNoReadFromBeforeTheJoinForTheGroups(t *testing.T) {
	l := newCommitLab(t)
	l.dial(1).send(&kmsg.JoinGroupRequest{Version: 5, Group: "g"}) // refused, so that the commit is allowed
	l.fetch(1, 2)
	l.commitAudited("g", 4)
	l.wantSure(audit.Skipped, 2, 0)
}

func TestAuditIsUndecidedAboutWhichOfTwoReadersIsTheGroups(t *testing.T) {
	l := newCommitLab(t)
	l.fetch(1, 2)
	l.commitAudited("g", 4)
	l.wantSure(audit.Skipped, 0, 2)
}

func TestAuditTakesNoFetchOfAnotherProgramForTheMembers(t *testing.T) {
	for software, skipped := range map[string]int{"service": 0, "tool": 2} {
		l := newGroupsLab(t)
		as := func(name string, broker int32) *client {
			c := l.dial(broker)
			c.send(&kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: name, ClientSoftwareVersion: "1"})
			return c
		}
		offsets, err := l.Partition(metadata.OffsetsTopic, 0)
		l.must(err)
		member, beat := as("service", offsets.Leader), kmsg.NewPtrConsumerGroupHeartbeatRequest()
		beat.Version, beat.Group, beat.MemberID, beat.RebalanceTimeoutMillis = 1, "g", "m", 60_000
		beat.SubscribedTopicNames, beat.Topics = []string{"t"}, []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		epoch := ask[*kmsg.ConsumerGroupHeartbeatResponse](member, beat).MemberEpoch
		as(software, 1).send(fetchRequest("t", 0))
		member.send(&kmsg.OffsetCommitRequest{
			Version: 9, Group: "g", MemberID: "m", Generation: epoch, Topics: []kmsg.OffsetCommitRequestTopic{
				{Topic: "t", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 2, LeaderEpoch: -1}}},
			},
		})
		l.wantSure(audit.Skipped, skipped, 0)
	}
}

// assignTo is a consumer that joins no group, and asks one where to begin in t/0.
func (l *lab) assignTo(group string) *client {
	consumer := l.dial(1)
	consumer.send(&kmsg.OffsetFetchRequest{
		Version: 7, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0}}},
	})
	return consumer
}

// newGroupsLab has two records in t/0 that nobody has read.
func newGroupsLab(t *testing.T) *lab {
	l := newLab(t, "offsets.topic.num.partitions=1")
	l.must(l.CreateTopic(l.DefaultTopic(metadata.OffsetsTopic)))
	l.produce(1, -1, "a", "b")
	return l
}

func TestAuditTakesAConsumerThatReadsTwiceForOneGroup(t *testing.T) {
	l := newGroupsLab(t)
	l.assignTo("g")
	l.assignTo("h")
	first := l.dial(1)
	first.send(fetchRequest("t", 0))
	first.conn.Close()
	l.fetch(1, 0)
	l.commitAudited("g", 2)
	l.wantSure(audit.Skipped, 0, 2)
}

func TestAuditNeedsAFetchForEachGroupOfAClientID(t *testing.T) {
	l := newGroupsLab(t)
	l.assignTo("g")
	l.assignTo("h")
	l.fetch(1, 0)
	l.commitAudited("g", 2)
	l.assignTo("late")
	l.fetch(1, 0)
	l.wantSure(audit.Skipped, 0, 2)
	l.commitAudited("late", 2)
	l.wantSure(audit.Skipped, 0, 4) // h may have made the fetch of either
	l.commitAudited("h", 2)
	l.wantSure(audit.Skipped, 2, 0)
	l.wantCause(l.wantFound(audit.Skipped, 2)[0], `this group or another with the client id "test", such as "g"`)
}

func TestAuditTakesAConsumerForGoneOnlyIfItHungUpItself(t *testing.T) {
	for byBroker, doubted := range map[bool]int{false: 0, true: 2} {
		l := newGroupsLab(t)
		if other := l.assignTo("h"); byBroker {
			other.conn.HangUp()
		} else {
			other.conn.Close()
		}
		l.assignTo("g")
		l.fetch(1, 0)
		l.commitAudited("g", 2)
		l.wantSure(audit.Skipped, 0, doubted)
	}
}

func TestAuditIsUndecidedAboutAFetchThatOutlastsItsConsumer(t *testing.T) {
	for hangsUp, doubted := range map[bool]int{false: 0, true: 3} {
		l := newGroupsLab(t)
		l.assignTo("g")
		other, fetcher := l.assignTo("h"), l.dial(1)
		fetcher.send(fetchRequest("t", 0))
		longPoll := fetchRequest("t", 2)
		longPoll.MaxWaitMillis = 60_000
		fetcher.send(longPoll)
		other.conn.Close()
		if l.produce(1, -1, "c"); hangsUp {
			fetcher.conn.Close()
		}
		l.commitAudited("g", 3)
		l.wantSure(audit.Skipped, 0, doubted)
	}
}

func TestAuditDecidesEveryDisputeOfALongRun(t *testing.T) {
	const rounds = 150
	l := newGroupsLab(t)
	g, h := l.assignTo("g"), l.assignTo("h")
	for end := int64(2); end <= 2*rounds; end += 2 {
		g.send(fetchRequest("t", end-2))
		l.commitAudited("g", end)
		l.produce(1, -1, "a", "b")
		if end == rounds {
			h.send(fetchRequest("t", 0))
			l.commitAudited("h", end)
		}
	}
	l.wantSure(audit.Skipped, 0, rounds-2)
	h.send(fetchRequest("t", rounds+2))
	l.wantSure(audit.Skipped, 0, 0)
}

func TestAuditGivesNoGroupTheBenefitOfAFetchFromLongAgo(t *testing.T) {
	l := newGroupsLab(t)
	l.assignTo("g")
	l.assignTo("h")
	l.fetch(1, 0)
	l.commitAudited("h", 2)
	l.produce(1, -1, "c")
	for range 300 {
		l.fetch(1, 2)
	}
	l.commitAudited("g", 2)
	l.wantSure(audit.Skipped, 0, 2)
}
