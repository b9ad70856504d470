package broker_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

func TestLagIsZeroExactlyWhenNoRecordIsLeft(t *testing.T) {
	for name, script := range map[string]string{
		"a partition without a commit": `topic t partitions=2
			produce t/0
			produce t/1 count=2
			commit group=g t/0 offset=1
			expect group g lag=2
			commit group=g t/1 offset=2`,
		"a marker and aborted records": `topic t
			produce t transaction=x
			produce t transaction=x abort count=2
			commit group=g t/0 offset=0
			expect group g lag=5
			commit group=g t/0 offset=1`,
		"an open transaction": `topic t
			produce t transaction=x background
			advance 1s
			end crash
			commit group=g t/0 offset=0
			expect group g lag>0
			expire-txn x`,
		"a gap at the end of a compacted batch": `topic t cleanup.policy=compact delete.retention.ms=1
			produce t key=k{n} count=1
			produce t key=gone tombstone
			commit group=g t/0 offset=1
			expect group g lag=1
			compact t
			advance 1s
			compact t
			expect partition t/0 records=1 log-end=2`,
		"acknowledged records above the high watermark": `topic t replicas=1,2,3
			commit group=g t/0 offset=0
			stall 2 topic=t
			produce t acks=1
			expect group g lag=1
			heal
			commit group=g t/0 offset=1`,
	} {
		t.Run(name, func(t *testing.T) {
			c := broker.Start(t, broker.InMemory(), broker.ManualClock())
			c.Run(limited(t), script+"\nexpect group g lag=0")
			c.WaitCaughtUp(limited(t), "g")
		})
	}
}

func TestLagCoversASubscribedTopicBeforeItIsAssigned(t *testing.T) {
	c := orders(t)
	c.CreateTopic("refunds")
	c.Seed("refunds", "a")
	c.Run(limited(t), "commit group=billing orders/0 offset=0\ninject sync-group hold name=sync")
	billing(t, c, "reader", kgo.ConsumeTopics("orders", "refunds"))
	c.Run(limited(t), "wait fault sync\nexpect group billing assigned=0 lag=1\nheal")
}

func TestViewsTellAbortedRecords(t *testing.T) {
	c := orders(t)
	c.Run(limited(t), `produce orders transaction=x value=a
		produce orders transaction=x value=b abort
		produce orders value=c
		produce orders transaction=x value=open background rate=1
		wait partition orders/0 records=4
		end crash
		produce orders value=behind
		expect partition orders/0 values=a,b,c,open,behind aborted-values=b committed-values=a,c
		expect replica orders/0 broker=2 aborted-values=b`)
	var aborted []bool
	for _, r := range c.Records("orders", 0, 2) {
		aborted = append(aborted, r.Aborted)
	}
	equal(t, "aborted", aborted, []bool{false, true, false, false, false})
	equal(t, "committed", c.CommittedValues("orders", 0), []string{"a", "c"})
	c.ExpireTransaction("x")
	c.Run(limited(t), "trim orders/0 1")
	equal(t, "committed, later", c.CommittedValues("orders", 0), []string{"c", "behind"})
}
