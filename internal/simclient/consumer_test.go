package simclient_test

import "testing"

func TestConsumerWithoutGroup(t *testing.T) {
	stories(t, map[string]string{
		"reads to the end": `produce t count=3
			consume t
			expect rows fetched=3 handled=3 values=1,2,3 lag=0
			expect result error=none offset=2`,
		"reads all partitions, or one": `topic u partitions=3
			produce u count=6
			consume u
			expect rows handled=6 partitions=0,1,2
			consume u/1
			expect rows values=2,5`,
		"counts rows": `produce t count=5
			consume t rows=4 skip=5 max=4
			expect rows fetched=12 skipped=5 handled=4 values=2,3
			consume t poll=4 max=1
			expect rows fetched=4 handled=1`,
		"skips although it handles nothing": `produce t count=5
			consume t group=g auto-commit=on skip=3 max=0
			expect rows skipped=3 handled=0
			expect offset g t/0 committed=3`,
		"forgets a key at its tombstone": `produce t key=k{n} count=2
			produce t key=k1 tombstone
			consume t
			expect rows handled=3 state=k2:2`,
		"starts where the policy says": `produce t count=2
			consume t reset=latest background name=r
			advance 1s
			produce t value=new
			expect rows r values=new
			consume t reset=none
			expect result error=OFFSET_OUT_OF_RANGE handled=0`,
		"sees nothing above the high watermark": `stall 2 3
			produce t acks=1
			consume t
			expect result handled=0 error=none`,
		"keeps its rate": `produce t count=10
			consume t rate=2 background
			advance 2200ms
			expect rows handled=5 lag=5`,
		"a slow one does not time out": `produce t count=3
			consume t rate=1/m timeout=5s
			expect result handled=3 error=none`,
		"follows the leader": `consume t background name=r
			produce t value=a
			kill 1
			produce t value=b
			wait rows r values=a,b`,
		"gives up without a leader": `topic u replicas=1
			stop 1
			consume u timeout=5s
			expect result error=LEADER_NOT_AVAILABLE`,
		"goes back after a truncation": `produce t value=a
			stall 2 3
			settle
			produce t value=b count=2
			consume t background name=r
			wait rows r values=a,b,b
			kill 1
			heal
			settle
			elect t/0 unclean
			produce t value=c
			wait rows r values=a,b,b,c`,
		"resets when its offset is out of range": `produce t count=2
			consume t background name=r
			wait rows r handled=2
			inject fetch error=OFFSET_OUT_OF_RANGE count=1
			wait rows r values=1,2,1,2`,
		"starts over in a topic that was made again": `produce t count=3
			consume t background
			wait rows handled=3
			recreate t
			produce t value=new
			wait rows values=1,2,3,new`,
		"steps over trimmed and compacted offsets": `set t cleanup.policy=compact,delete
			produce t key=k{n} count=3
			produce t key=k2
			trim t/0 1
			compact t
			consume t
			expect rows values=3,4 state=k2:4,k3:3 lag=0`,
		"stops at an error that no retry cures": `inject fetch error=TOPIC_AUTHORIZATION_FAILED
			consume t
			expect result error=TOPIC_AUTHORIZATION_FAILED`,
	})
}

func TestProducerUnderRequestFaults(t *testing.T) {
	stories(t, map[string]string{
		"retries can reorder": `produce t idempotent=off
			latency clients 1 100ms
			inject produce error=NOT_ENOUGH_REPLICAS count=1
			produce t idempotent=off count=3 rate=20
			expect partition t/0 values=1,3,4,2`,
		"but not with one in flight": `produce t idempotent=off in-flight=1
			latency clients 1 100ms
			inject produce error=NOT_ENOUGH_REPLICAS count=1
			produce t idempotent=off in-flight=1 count=8 rate=20
			expect partition t/0 values=1,2,3,4,5,6,7,8,9`,
		"nor with idempotence": `produce t
			latency clients 1 100ms
			inject produce error=NOT_ENOUGH_REPLICAS count=1
			produce t count=8 rate=20
			expect partition t/0 values=1,2,3,4,5,6,7,8,9`,
		"counts its retries": `inject produce error=NOT_ENOUGH_REPLICAS name=f
			produce t retries=2
			expect result failed=1
			expect fault f hits=3`,
	})
}
