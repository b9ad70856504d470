package steps_test

import (
	"fmt"
	"strings"
	"testing"
)

// withWorkers has one partition of each internal topic, three records, and a group that starts at the first.
const withWorkers = `cluster brokers=4 offsets.topic.num.partitions=1 share.coordinator.state.topic.num.partitions=1
	check-invariants
	topic __consumer_offsets replicas=1,4 cleanup.policy=compact
	topic __share_group_state replicas=2,3 min.insync.replicas=2 unclean.leader.election.enable=true
	topic t replicas=4,1 unclean.leader.election.enable=true
	produce t count=3
	set-group g share.auto.offset.reset=earliest
`

func TestShareGroups(t *testing.T) {
	const holder = "consume t share=g ack=none poll=3 max=3 background name=holder; advance 7s; "
	for name, lines := range map[string]string{
		"a new leader keeps what was accepted": `consume t share=g max=2; kill 4; settle; consume t share=g
			expect rows values=3; expect group g lag=0; expect audit redelivered=0 skipped=0`,
		"a killed leader stores no release": holder + `kill 4; settle
			expect share g t/0 released=0 stored-start=none`,
		"a lost connection releases": holder + `expect share g t/0 acquired=3; end holder crash
			expect share g t/0 acquired=0 released=3; expect group g members=1; advance 46s
			expect group g state=Empty`,
		"locks run out": holder + `advance 27s; expect share g t/0 acquired=3; advance 2s
			expect share g t/0 released=3`,
		"renewed locks last": `consume t share=g ack=none poll=3 max=3 renew=20s background; advance 5m
			expect share g t/0 acquired=3 released=0; expire-locks g; advance 1m
			expect share g t/0 acquired=0 released=3`,
		"a slow member that renews gets no record twice": `consume t share=g poll=3 rate=0.05 renew=10s
			expect rows values=1,2,3; expect result acknowledged=3 failed=0; expect group g lag=0`,
		"a group can forbid renewal": `set-group g share.renew.acknowledge.enable=false
			consume t share=g ack=none poll=3 max=3 renew=20s background; advance 1m
			expect share g t/0 acquired=0 released=3`,
		"a step expires locks": holder + `expire-locks g consumer
			expect share g t/0 acquired=0 released=3`,
		"evicting releases nothing": holder + `evict g; expect share g t/0 acquired=3; advance 6s
			expect group g members=1`,
		"members outlive their coordinator": holder + `kill 1; settle
			expect group g members=1 assigned=1 coordinator=4
			advance 1m; expect group g members=1 generation=3`,
		"the delivery limit archives": `consume t share=g ack=release poll=3; expect rows handled=15
			expect audit archived=3 skipped=0; expect share g t/0 start=3`,
		"a corrupt batch is rejected": `produce t value=bad; produce t value=good; corrupt t/0 3; consume t share=g
			expect rows values=1,2,3; expect result error=CORRUPT_MESSAGE
			consume t share=g; expect rows values=good; expect group g lag=0`,
		"a slow disk delays a commit": `consume t group=c; slow-disk 1 2s; commit group=c t/0 offset=1 background name=w
			advance 1s; expect result w done=false; advance 1s; expect result w done=true error=none`,
		"a commit outlasts a full disk": `consume t group=c; fill-disk 1; commit group=c t/0 offset=1
			expect broker 1 state=down; expect offset c t/0 committed=1; expect audit lost-commits=0`,
		"the share coordinator has a name": `consume t share=a:b; kill share-coordinator:a:b:t/0,3
			expect broker 2 state=down; expect broker 3 state=down; expect broker 1 state=running`,
		"rejecting is a verdict": `consume t share=g ack=reject; expect audit findings=0; expect group g lag=0`,
		"dead letters": `topic dlq.g errors.deadletterqueue.group.enable=true
			set-group g errors.deadletterqueue.topic.name=dlq.g errors.deadletterqueue.copy.record.enable=true
			consume t share=g ack=reject max=1; consume t share=g ack=release
			expect partition dlq.g/0 values=1,2,3; expect audit findings=0; expect group g lag=0`,
		"a dead-letter topic is created": `set errors.deadletterqueue.auto.create.topics.enable=true
			set-group g errors.deadletterqueue.topic.name=dlq.g; consume t share=g ack=reject; advance 5s
			expect partition dlq.g/0 records=3`,
		"dead letters without a topic": `set-group g errors.deadletterqueue.topic.name=dlq.g
			consume t share=g ack=release; expect audit archived=3; expect group g lag=0`,
		"acknowledgements wait for the state topic": `consume t share=g max=1; stall 3; produce t; advance 20s
			consume t share=g poll=3 background name=c; advance 15s; expect result c handled=3 acknowledged=0
			heal; advance 20s; expect result c acknowledged=3 failed=0; expect group g lag=0`,
		"a new share coordinator knows the state, also after pruning": `consume t share=g max=2; advance 6m
			expect partition __share_group_state/0 records=1; stop 2; start 2; settle
			consume t share=g; expect rows values=3`,
		"a share coordinator that loses records redelivers": `consume t share=g max=1
			set __share_group_state min.insync.replicas=1; stop 3; consume t share=g; kill 2; start 3
			settle; advance 6m
			consume t share=g; expect rows values=2,3; expect audit redelivered=2`,
		"a log that is cut back is passed over": `stall 1; advance 20s; produce t count=2
			consume t share=g; kill 4; heal; settle; advance 6m
			produce t count=3; consume t share=g; expect rows handled=1
			expect audit skipped=2 vanished=2 redelivered=0`,
		"deleted records are not skipped": `consume t share=g max=1; trim t/0 2; consume t share=g
			expect rows values=3; expect audit findings=0`,
		"aborted records and markers are not skipped": `set-group g share.isolation.level=read_committed
			produce t transaction=x abort; produce t transaction=x value=kept; consume t share=g poll=10
			expect rows values=1,2,3,kept; expect audit skipped=0; expect share g t/0 lag=0`,
		"what lay before the first start is not skipped": `consume t share=late; expect rows handled=0
			expect audit findings=0`,
		"its reads are not another group's": `consume t share=g
			commit t/0 group=other offset=3; expect audit skipped=3`,
		"a refused acknowledgement leaves the session": `inject share-acknowledge error=NOT_LEADER_OR_FOLLOWER count=1
			consume t share=g max=3; expect result acknowledged=2 failed=1; consume t share=g
			expect rows values=1`,
		"a refused fetch acquires nothing": `inject share-fetch topic=t error=KAFKA_STORAGE_ERROR
			consume t share=g background; advance 10s; expect share g t/0 acquired=0; heal; advance 2s
			expect group g lag=0`,
	} {
		t.Run(name, func(t *testing.T) {
			if out, err := runOffline(t, withWorkers+strings.ReplaceAll(lines, ";", "\n")); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}

func TestShareStepsNameTheirMistakes(t *testing.T) {
	for lines, want := range map[string]string{
		"consume orders ack=reject":                      "give share=GROUP",
		"consume orders renew=1s":                        "give share=GROUP",
		"consume orders share=g renew=1ms":               "at least 100ms",
		"consume orders share=g reset=earliest":          "set-group",
		"consume orders/0 share=g":                       "a whole topic",
		"set-group g share.delivery.count.limit=99":      "share.delivery.count.limit",
		"consume orders group=g\nexpire-locks g":         "not a share group",
		"consume orders share=g\nexpire-locks g someone": `no member "someone"`,
	} {
		if _, err := runLines(t, lines); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want one with %q", lines, err, want)
		}
	}
}

// BenchmarkShareGroup has members join, work off ten records each, and stay for half a minute.
func BenchmarkShareGroup(b *testing.B) {
	for _, members := range []int{100, 1000} {
		text := "cluster group.share.max.size=1000\ntopic t partitions=10\nset-group g share.auto.offset.reset=earliest\n" +
			fmt.Sprintf("produce t count=%d\n", 10*members) +
			strings.Repeat("consume t share=g poll=10 rate=1 background\n", members) +
			fmt.Sprintf("advance 30s\nexpect group g members=%d lag=0", members)
		b.Run(fmt.Sprint(members), func(b *testing.B) {
			for b.Loop() {
				if _, err := runOffline(b, text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
