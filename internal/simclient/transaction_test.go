package simclient_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/steps"
)

// inBothVersions runs each story with TXN standing for a transactional id in each protocol.
func inBothVersions(t *testing.T, scripts map[string]string) {
	for _, version := range []string{"1", "2"} {
		versioned := map[string]string{}
		for name, text := range scripts {
			versioned[name] = "topic out replicas=2,3,1\n" + strings.ReplaceAll(text, "TXN", "transaction=x transaction-version="+version)
		}
		t.Run("version "+version, func(t *testing.T) { stories(t, versioned) })
	}
}

func TestTransactionalProducer(t *testing.T) {
	inBothVersions(t, map[string]string{
		"only read_committed hides what was aborted": `produce t TXN value=a
			expect result commits=1 error=none
			produce t TXN count=2 value=b abort
			expect result acknowledged=2 commits=0 aborts=1
			produce t value=c
			produce t TXN value=d
			consume t isolation=read_committed
			expect rows values=a,c,d lag=0
			consume t
			expect rows values=a,b,b,c,d`,
		"an open transaction holds back later records": `produce t value=a
			produce t TXN rate=1/h value=b background name=open
			wait result open acknowledged=1
			produce t value=c
			consume t isolation=read_committed
			expect rows values=a
			expect output t out withheld=2
			end open
			consume t isolation=read_committed
			expect rows values=a,b,c`,
		"a crash leaves it open until its timeout": `produce t TXN transaction-timeout=20s background
			wait result acknowledged=1
			end crash
			advance 19s
			expect output t out withheld=1
			advance 12s
			expect output t out withheld=0 missing=0`,
		"a successor fences it": `produce t TXN rate=1/h value=old background name=zombie
			wait result zombie acknowledged=1
			produce t TXN value=new
			end zombie
			expect result zombie commits=0 error=PRODUCER_FENCED
			consume t isolation=read_committed
			expect rows values=new`,
		"a failed record aborts the others": `inject produce error=INVALID_RECORD count=1
			produce t TXN count=3 rate=1
			expect result commits=0 aborts=1 failed=3 error=INVALID_RECORD`,
		"a commit is repeated if its answer is lost": `inject end-txn drop=response count=1
			produce t TXN
			expect result commits=1
			expect partition t/0 log-end=2`,
		"gives up a timeout that is too long": `produce t TXN transaction-timeout=1h
			expect result sent=0 error=INVALID_TRANSACTION_TIMEOUT`,
	})
}

// Only in version 1 does a client add partitions to its transaction itself.
func TestVersion2NeedsBothSides(t *testing.T) {
	for _, c := range []struct {
		kafka        string
		client, adds int
	}{{"4.4", 2, 0}, {"4.0", 2, 0}, {"4.4", 1, 1}, {"3.9", 2, 1}, {"3.6", 2, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			story(t, fmt.Sprintf(`cluster kafka-version=%s
				topic t
				topic out
				produce t
				inject add-partitions-to-txn delay=1ms name=adds
				process t out transaction=x transaction-version=%d
				expect output t out records=1 problems=0
				expect fault adds hits=%d`, c.kafka, c.client, c.adds))
		})
	}
}

func TestMeaninglessTransactionStepsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"produce t abort":                         "abort needs a transaction",
		"produce t transaction-timeout=1s":        "give transaction=ID",
		"produce t transaction=x acks=1":          "needs an idempotent producer",
		"consume t isolation=serializable":        "read_committed",
		"process t":                               "the output topic is missing",
		"process t t":                             "two topics",
		"process t out abort-every=2":             "needs a transaction to abort",
		"process t out crash-every=1":             "from 2",
		"process t out transaction=x interval=1h": "give a longer give-up",
	} {
		if _, err := steps.Parse("", line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", line, want, err)
		}
	}
}

func TestProcessor(t *testing.T) {
	inBothVersions(t, map[string]string{
		"copies what was committed": `produce t count=5
			produce t transaction=other abort
			process t out TXN records=2 group=g
			expect result handled=5 commits=3 error=none
			expect output t out values=1,2,3,4,5 problems=0
			expect group g members=0
			process t out TXN group=g
			expect result fetched=0`,
		"rewinds after an abort": `produce t count=4
			process t out TXN records=1 abort-every=2
			expect result fetched=7 handled=4 aborts=3 restarts=0
			expect partition out/0 values=1,2,2,3,3,4,4
			expect output t out values=1,2,3,4`,
		"resumes after a crash": `produce t count=3
			process t out TXN records=1 crash-every=2
			expect result handled=3 restarts=2
			expect output t out values=1,2,3`,
		"aborts after a failed write": `produce t count=2
			inject produce topic=out error=INVALID_RECORD count=1
			process t out TXN records=1
			expect result aborts=1 restarts=0
			expect output t out values=1,2`,
		"aborts after refused offsets": `produce t count=2
			inject txn-offset-commit error=ILLEGAL_GENERATION count=1
			process t out TXN
			expect result aborts=1 restarts=0
			expect output t out values=1,2`,
		"restarts if a commit has no answer": `produce t count=2
			inject end-txn drop=response for=20s
			process t out TXN timeout=10s
			expect result restarts=1 fetched=2 commits=0 error=none
			expect output t out values=1,2`,
		"gets over a timed-out transaction": `produce t count=2
			process t out TXN transaction-timeout=1s background
			inject txn-offset-commit delay=15s count=1
			wait result commits=1 within=1m
			expect result fetched=4
			expect output t out values=1,2`,
		"a zombie cannot commit": `produce t count=2
			process t out TXN group=g interval=20s background name=zombie
			wait partition out/0 records=2
			evict g
			process t out transaction=heir group=g
			end zombie
			expect result zombie commits=0 aborts=1
			expect output t out values=1,2`,
		"an heir waits for stable offsets": `produce t count=2
			inject end-txn delay=20s count=1
			process t out TXN group=g background name=slow
			wait parked end-txn
			evict g
			process t out transaction=heir group=g
			expect result fetched=0
			expect output t out values=1,2`,
		"gives up without progress": `produce t
			inject produce error=INVALID_RECORD
			process t out TXN give-up=10s
			expect result error=INVALID_RECORD commits=0
			expect output t out missing=1`,
	})
}

func TestAFencedProcessorDoesNotTakeItsSuccessorsEpoch(t *testing.T) {
	story(t, `topic t
		topic out
		process t out transaction=x background name=old
		advance 1s
		produce out transaction=x transaction-version=1 value=other abort
		produce t value=a
		wait result old commits=1
		expect result old restarts=1 aborts=0
		expect audit lost=0
		expect output t out values=a`)
}

func TestOutputIsJudged(t *testing.T) {
	stories(t, map[string]string{
		"duplicates without a transaction": `produce t count=3
			process t out records=1 crash-every=3
			expect output t out values=1,2,3,3 duplicated=1 problems=1`,
		"copies of aborted records": `produce t transaction=x count=2 abort
			produce t
			process t out transaction=y isolation=read_uncommitted
			expect output t out records=3 aborted=2 problems=2`,
		"equal records count one by one": `produce t count=3 value=a
			produce out value=a
			produce out value=b
			expect output t out missing=2 unexpected=1 duplicated=0 problems=3`,
		"a partition without a leader still counts": `produce t
			advance 10s
			kill all
			advance 20s
			expect partition t/0 leader=none
			expect output t out missing=1`,
	})
}
