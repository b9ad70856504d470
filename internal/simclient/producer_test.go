package simclient_test

import (
	"io"
	"testing"

	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
)

// stories runs each script after making the topic "t" on brokers 1, 2 and 3.
func stories(t *testing.T, scripts map[string]string) {
	for name, text := range scripts {
		t.Run(name, func(t *testing.T) {
			story(t, "topic t replicas=1,2,3\n"+text)
		})
	}
}

func story(t *testing.T, text string) {
	script, err := steps.Parse(t.Name(), text)
	if err != nil {
		t.Fatal(err)
	}
	if host, err := script.RunOffline(t.Context(), io.Discard); err != nil {
		t.Fatalf("%v\n%s", err, inspect.RecentEvents(host.Cluster, 40))
	}
}

func TestProducer(t *testing.T) {
	stories(t, map[string]string{
		"writes in order": `produce t count=3 value=v{n} key=k
			expect result acknowledged=3 offset=2 error=none retried=0
			expect partition t/0 values=v1,v2,v3 keys=k,k,k`,
		"acks=1 does not wait for followers": `stall 2 3
			produce t acks=1 value=a
			expect result acknowledged=1
			kill 1
			heal
			settle
			expect partition t/0 leader=2 isr=2,3 records=0`,
		"acks=0 learns no offset": `produce t acks=0
			expect result acknowledged=1 offset=none
			expect partition t/0 records=1`,
		"lives through a failover": `produce t value=a
			kill 1
			produce t value=b
			expect partition t/0 leader=2 values=a,b`,
		"a silent seed broker does not hold it up": `topic u replicas=2,3
			pause 1
			produce u timeout=3s
			expect result acknowledged=1`,
		"gives up with the broker's last answer": `set t min.insync.replicas=3
			stop 3
			settle
			produce t
			expect result failed=1 error=NOT_ENOUGH_REPLICAS retried=1
			produce t retries=0
			expect result failed=1 error=NOT_ENOUGH_REPLICAS retried=0`,
		"gives up when no broker runs": `kill all
			produce t timeout=5s
			expect result failed=1 error=REQUEST_TIMED_OUT`,
		"does not retry what cannot succeed": `set t max.message.bytes=10
			produce t
			expect result error=MESSAGE_TOO_LARGE retried=0
			set t max.message.bytes=1000
			produce t value=b
			expect partition t/0 values=b`,
		"a retry after a timeout duplicates": `stall 2 3 for=3s
			produce t value=a idempotent=off request-timeout=2s
			expect partition t/0 values=a,a`,
		"unless it is idempotent": `stall 2 3 for=3s
			produce t value=a request-timeout=2s
			expect result retried=1 offset=0
			expect partition t/0 values=a`,
		"a record after one that was given up is not taken for its retry": `stall 2 3
			produce t value=a timeout=2s
			expect result error=REQUEST_TIMED_OUT
			heal
			produce t value=b timeout=2s
			expect partition t/0 values=a,b`,
		"goes on after the log lost its last batches": `set t unclean.leader.election.enable=true
			produce t value=a
			stall 2 3
			settle
			produce t value=b
			kill 1
			heal
			settle
			elect t/0 unclean
			produce t value=c
			expect partition t/0 values=a,c`,
		"keeps writing to an isolated leader": `produce t acks=1 value=a
			isolate 1
			settle
			produce t acks=1 value=b
			expect replica t/0 broker=1 values=a,b
			expect partition t/0 leader=2 values=a`,
		"spreads records without a key": `topic u partitions=2
			produce u count=4
			produce u/1 value=x
			expect partition u/0 values=1,3
			expect partition u/1 values=2,4,x
			produce u partition=2 timeout=1s
			expect result error=UNKNOWN_TOPIC_OR_PARTITION`,
		"creates a topic as real clients do": `produce fresh
			expect partition fresh/0 records=1`,
		"keeps order through a failover in the background": `produce t background rate=1 count=8 name=w
			advance 2500ms
			expect result w sent=3 done=false
			kill 1
			wait result w
			expect partition t/0 values=1,2,3,4,5,6,7,8`,
		"ends on request or by the clock": `produce t background
			advance 950ms
			end
			advance 1s
			expect result done=true acknowledged=10
			produce t rate=2 for=1900ms
			expect result acknowledged=4`,
		"retries nothing after its crash": `inject produce error=NOT_ENOUGH_REPLICAS for=1s
			produce t value=a count=1 background
			end crash
			expect result failed=1
			produce t value=b
			expect partition t/0 values=b`,
		"finds a topic that was made again": `produce t value=a
			recreate t
			produce t value=b
			expect partition t/0 values=b`,
		"starts afresh after a reset": `produce t background
			reset
			topic t
			advance 1s
			produce t
			expect partition t/0 values=1`,
	})
}
