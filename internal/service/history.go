package service

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/outputs"
)

// mostExchanges bounds the history of a service that writes or commits in a tight loop.
const mostExchanges = 100_000

// history is what the service has done on the wire.
type history struct {
	processes []*process
	// exchanges are the writes, the commits and the ends of transactions, in the order in which they were sent.
	exchanges []*exchange
	// requests counts each kind, by how many inputs were fed.
	requests map[Point]map[int]int
	// rewinds are those that were kept, and lateCommits counts the others.
	rewinds     []rewind
	lateCommits int
	// committers are who last committed on a partition, by group.
	committers map[string]map[partition]*process

	inputPartitions map[string]int
	// Topics: those that it has written, read, read without isolation, or trimmed, and how often it asked for one in
	// vain.
	written, read, readDirty, trimmed map[string]bool
	unknown                           map[string]int
	groups                            map[string]bool
	// leaps are the furthest offsets from which a process has fetched without being given the records before.
	leaps        map[partition]int64
	caughtBroker int32
}

func newHistory() history {
	return history{
		requests: map[Point]map[int]int{}, committers: map[string]map[partition]*process{},
		inputPartitions: map[string]int{}, unknown: map[string]int{}, leaps: map[partition]int64{},
		written: map[string]bool{}, read: map[string]bool{}, readDirty: map[string]bool{},
		trimmed: map[string]bool{}, groups: map[string]bool{},
	}
}

// exchange is a request and what became of it.
type exchange struct {
	process *process
	broker  int32
	api     kmsg.Key
	request kmsg.Request // until it is answered
	topics  []string
	silent  bool

	// passed is when it went on to the broker, and answered when the client got its answer. Either may never happen.
	sent, passed, answered time.Time
	held                   bool
	// refusal is the first error in the answer.
	refusal int16

	// A write has records, by its place in the request until their topics are known.
	batches    [][][]batch.Record
	records    []outputs.Record
	acks       int16
	idempotent bool
	// A commit has offsets, and in a share group the records that it accepts or rejects. A fetch has the offsets after
	// the records that it brought, and describes these.
	group            string
	offsets, brought map[partition]int64
	verdicts         []stretch
	delivery         string
	rewinds          []rewind
	// transaction is the transactional id, and committedAt when its transaction went on to be committed.
	transaction string
	committedAt time.Time
	aborted     bool
}

// rewind is a commit that moved back on a partition which its member had lost.
type rewind struct {
	partition
	by, after *process
	from, to  int64
	// kept says that it had sent that offset before. Otherwise it has only finished the work that it had in hand,
	// which clients that rebalance in the background cannot help.
	kept bool
}

// newExchange decodes a write while its bytes are still the client's.
func newExchange(p *process, broker int32, request kmsg.Request) *exchange {
	e := &exchange{process: p, broker: broker, api: kmsg.Key(request.Key()), request: request, sent: time.Now()}
	produce, ok := request.(*kmsg.ProduceRequest)
	if !ok {
		return e
	}
	if e.acks, e.silent = produce.Acks, produce.Acks == 0; produce.TransactionID != nil {
		e.transaction = *produce.TransactionID
	}
	for _, topic := range produce.Topics {
		var own [][]batch.Record
		for _, p := range topic.Partitions {
			var records []batch.Record
			if in := batch.Inspect(p.Records); in.Batch != nil && in.Content == nil {
				records, e.idempotent = in.Batch.StoredRecords(), in.Batch.ProducerID() >= 0
			}
			own = append(own, records)
		}
		e.batches = append(e.batches, own)
	}
	return e
}

func (e *exchange) isCommit() bool {
	return e.api == kmsg.OffsetCommit || e.api == kmsg.TxnOffsetCommit || len(e.verdicts) > 0
}

// tookEffect returns when a commit did, or zero.
func (e *exchange) tookEffect() time.Time {
	switch {
	case !e.isCommit() || e.refusal != 0:
		return time.Time{}
	case e.transaction != "":
		return e.committedAt
	}
	return e.passed
}

func (e *exchange) covers(in input) bool {
	return e.offsets[in.partition] > in.offset && (e.verdicts == nil || anyHas(e.verdicts, in))
}

func (e *exchange) describe() string {
	switch {
	case e.api == kmsg.Produce:
		return fmt.Sprintf("a Produce of %s to %s (acks=%s)", plural(len(e.records), "record"),
			strings.Join(e.topics, " and "), spellAcks(e.acks))
	case len(e.verdicts) > 0 && e.delivery == "":
		return e.describeVerdicts()
	case e.isCommit() && e.delivery == "":
		var offsets []string
		for _, p := range slices.SortedFunc(maps.Keys(e.offsets), comparePartitions) {
			offsets = append(offsets, fmt.Sprintf("%d on %v", e.offsets[p], p))
		}
		return fmt.Sprintf("%s of offset %s", withArticle(e.api.Name()),
			strings.Join(offsets[:min(len(offsets), 4)], ", "))
	case e.delivery != "":
		return withArticle(e.api.Name()) + " that brought " + e.delivery
	}
	return withArticle(e.api.Name())
}

func comparePartitions(a, b partition) int {
	return cmp.Or(strings.Compare(a.topic, b.topic), cmp.Compare(a.index, b.index))
}

func spellAcks(acks int16) string {
	if acks < 0 {
		return "all"
	}
	return fmt.Sprint(acks)
}

func withArticle(name string) string {
	if strings.ContainsRune("AEIOU", rune(name[0])) {
		return "an " + name
	}
	return "a " + name
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
