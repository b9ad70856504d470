package steps_test

import (
	"strings"
	"testing"
)

const (
	// doomed leaves two acknowledged records of t/0 on broker 1 alone.
	doomed = "topic t replicas=1,2,3\nstall 2 3\nproduce t acks=1 count=2\n"
	// leaderless ends a transaction on t/0 while that has no leader, so that its marker is dropped.
	leaderless = `add-broker
		topic __transaction_state replicas=4 min.insync.replicas=1
		topic t replicas=1,2,3
		produce t transaction=x count=2 rate=1/m background name=open END
		advance 1s
		stop 1 2 3
		end open
		start all
		settle
	`
)

func TestVerdictsThatHold(t *testing.T) {
	committed, aborted := strings.Replace(leaderless, "END", "", 1), strings.Replace(leaderless, "END", "abort", 1)
	for name, lines := range map[string]string{
		"a loss outlasts a trim, even if the stale replica leads again": doomed + `kill 1
			heal
			settle
			produce t count=2
			trim t/0 2
			start 1
			settle
			elect t/0 broker=1
			produce t
			expect audit lost=2 acknowledged=5`,
		"a loss outlasts retention":          doomed + "isolate 1\nadvance 8d\nheal\nsettle\nexpect audit lost=2",
		"a loss outlasts its topic":          doomed + "kill 1\nheal\nsettle\nkill 2 3\nrecreate t\nexpect audit lost=2",
		"a check may expect the wait":        doomed + "kill 1\nexpect audit lost=0 unavailable=2\nexpect audit lost=0 undecided=1\nexpect audit lost<=2 duplicated=0",
		"wait outlasts the doubt":            doomed + "kill 1\nheal\nwait audit lost=2",
		"replicated records are in no doubt": "topic t replicas=1,2,3\nproduce t\nkill 1\nexpect audit lost=0",
		"an equal record hides no loss": `topic t replicas=1,2,3
			inject produce drop=response count=1
			produce t value=x acks=1 retries=0
			stall 2 3
			produce t value=x acks=1 retries=0
			wipe 1
			heal
			settle
			expect audit lost=1 duplicated=0`,
		"a group is judged by its own reads": `produce orders count=4
			consume orders
			consume orders group=a
			commit
			commit group=b orders/0 offset=3
			expect audit skipped=3`,
		"a committed transaction hangs":       committed + "expect audit hanging-transactions=1 lost=0 undecided=1",
		"the next commit frees it":            committed + "produce t transaction=x\nexpect audit hanging-transactions=0 misapplied-transactions=0 lost=0",
		"the next abort takes it along":       committed + "produce t transaction=x abort\nexpect audit lost=1 aborted=1\ntrim t/0 3\nadvance 8d\nexpect audit lost=1",
		"a commit takes an aborted one along": aborted + "expect audit hanging-transactions=1\nproduce t transaction=x\nadvance 8d\nexpect audit misapplied-transactions=1",
		"brokers serve without the controller": `produce orders
			cut all controller
			settle
			produce orders
			expect audit acknowledged=2 unreadable=0 unwritable=0 unavailable=0 lost=0
			kill 1 2 3
			expect audit unreadable=1`,
		"the last copy may go": `topic t replicas=1,2
			check-invariants
			produce t
			trim t/0 1
			stop 2
			wipe 1 for=1s
			settle
			produce t
			expect invariants`,
		"invariants can be checked from after a wipe": `topic t replicas=1,2
			produce t count=3
			advance 10s
			stop 2
			wipe 1 for=1s
			settle
			produce t count=2
			check-invariants
			start 2
			settle
			produce t
			expect invariants`,
	} {
		if _, err := runLines(t, lines); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestACheckFailsWhileAnElectionCanMakeItFalse(t *testing.T) {
	for _, fault := range []string{"kill 1", "pause 1", "isolate 1", "powerloss 1\nstart 1", "cut 1 controller"} {
		for _, condition := range []string{"lost=0", "lost<2", "lost!=1"} {
			flushed := strings.Replace(doomed, "1,2,3", "1,2,3 flush.messages=1", 1)
			_, err := runLines(t, flushed+fault+"\nexpect audit "+condition)
			if err == nil || !strings.Contains(err.Error(), "lost=undecided") || !strings.Contains(err.Error(), "settle first") {
				t.Errorf("after %s, %s gives: %v", fault, condition, err)
			}
		}
	}
}

func TestAFindingByADroppedMarkerNamesTheRegression(t *testing.T) {
	for _, then := range []string{"", "produce t transaction=x abort\n"} {
		out, err := runLines(t, strings.Replace(leaderless, "END", "", 1)+then+"audit")
		if err != nil || !strings.Contains(out, "KAFKA-20734") || !strings.Contains(out, "Prevented by Kafka 4.0") {
			t.Errorf("got %v and:\n%s", err, out)
		}
	}
}
