package simclient_test

import "testing"

func TestConsumerInGroup(t *testing.T) {
	stories(t, map[string]string{
		"resumes at the commit": `produce t count=4
			consume t group=g max=3
			commit
			expect result error=none offset=3
			consume t group=g
			expect rows values=4
			consume t group=g
			expect rows values=4`,
		"commits a given offset": `produce t count=4
			commit group=g t/0 offset=2
			consume t/0 group=g reset=none
			expect rows values=3,4`,
		"resets a commit that is out of range": `produce t count=2
			commit g t/0 offset=9
			consume t group=g
			expect rows values=1,2
			consume t group=g reset=none
			expect result error=OFFSET_OUT_OF_RANGE`,
		"commits as a member, which an outsider cannot": `produce t count=4
			consume t group=g max=1 background
			wait rows handled=1
			commit group=g t/0 offset=3
			expect result error=UNKNOWN_MEMBER_ID
			commit
			expect result error=none offset=1`,
		"a crash commits nothing": `produce t count=4
			consume t group=g auto-commit=on rate=1 interval=1500ms background
			wait rows handled=3
			end crash
			consume t group=g
			expect rows values=3,4`,
		"members share the partitions": `topic u partitions=3
			produce u count=3
			consume u group=g auto-commit=on interval=1h background name=a client=a
			wait rows a handled=3
			consume u group=g auto-commit=on background name=b client=b
			wait rows b partitions=2 lag=0
			expect rows a partitions=0,1
			produce u count=3
			wait rows b values=6
			end a
			wait rows b partitions=0,1,2 lag=0 within=4s
			expect rows b values=6`,
		"members may read different topics": `consume t group=g background name=a
			consume u group=g background name=b
			wait rows a partitions=0
			wait rows b partitions=0`,
		"a crashed member is waited for": `consume t group=g background name=a
			wait rows a lag=0
			end a crash
			consume t group=g background name=b
			advance 40s
			expect rows b partitions=none
			wait rows b partitions=0 within=10s`,
		"heartbeats keep it in the group": `consume t group=g background
			advance 5m
			commit
			expect result error=none acknowledged=1`,
		"outlives its coordinator": `produce t count=2
			consume t group=g auto-commit=on background name=a
			advance 6s
			kill coordinator:g
			produce t value=x
			wait rows a handled=3
			end
			consume t group=g
			expect result handled=0 error=none`,
		"rejoins after an eviction, from the last commit": `produce t count=2
			consume t group=g background
			wait rows handled=2
			evict g
			wait rows values=1,2,1,2`,
		"retries a commit, but not for ever": `consume t group=g
			inject offset-commit error=COORDINATOR_LOAD_IN_PROGRESS count=2
			commit
			expect result error=none
			inject offset-commit error=NOT_COORDINATOR
			commit
			expect result error=NOT_COORDINATOR failed=1`,
		"gives up on a group that never forms": `inject join-group error=REBALANCE_IN_PROGRESS
			consume t group=g timeout=5s
			expect result error=REBALANCE_IN_PROGRESS`,
		"closes while every broker is down": `consume t group=g auto-commit=on background
			advance 1s
			kill all
			end
			expect result done=true`,
	})
}
