package replication

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/config"
)

// nextMarker is the naive reading of a log: a record's fate is its producer's next marker.
func nextMarker(history []*batch.Batch, b *batch.Batch) (offset int64, aborted bool) {
	for _, later := range history[b.Base:] {
		if m, ok := later.Marker(); ok && m.ProducerID == b.ProducerID() {
			return later.Base, !m.Commit
		}
	}
	return math.MaxInt64, false
}

func TestTransactionStateFollowsFromTheWholeHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := &Log{Config: &config.Topic{FlushMessages: math.MaxInt64}}
		var history []*batch.Batch // a batch per offset, those before the log's start too
		add := func(b *batch.Batch) {
			b.Stamp(log.End(), 0)
			log.append(b, 0)
			history = append(history, b)
		}
		producer := rapid.Int64Range(0, 2)
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				add(batch.Build(batch.Options{Transactional: true, Producer: &batch.Producer{ID: producer.Draw(t, "id")}}, batch.Record{}))
			},
			"end": func(t *rapid.T) {
				add(batch.Marker{ProducerID: producer.Draw(t, "id"), Commit: rapid.Bool().Draw(t, "commit")}.Build(0))
			},
			"replicate": func(t *rapid.T) { log.highWatermark = rapid.Int64Range(log.start, log.end).Draw(t, "to") },
			"truncate": func(t *rapid.T) {
				log.truncate(rapid.Int64Range(log.start, log.end).Draw(t, "to"))
				history = history[:log.end]
			},
			"trim": func(t *rapid.T) {
				start := rapid.Int64Range(log.start, log.highWatermark).Draw(t, "to")
				log.AdvanceStart(start)
				log.SaveStart()
			},
			"": func(t *rapid.T) { checkTransactions(t, log, history) },
		})
	})
}

func checkTransactions(t *rapid.T, log *Log, history []*batch.Batch) {
	stable := log.HighWatermark()
	for _, b := range history {
		if b.IsControl() {
			continue
		}
		marker, aborted := nextMarker(history, b)
		if marker >= log.HighWatermark() {
			stable = min(stable, b.Base)
		}
		listed := slices.ContainsFunc(log.AbortedIn(b.Base, b.Base+1), func(a Transaction) bool { return a.ProducerID == b.ProducerID() })
		if b.Base >= log.Start() && (log.Aborted(b) != aborted || listed != aborted) {
			t.Fatalf("offset %d: aborted is %v and listed is %v, want %v", b.Base, log.Aborted(b), listed, aborted)
		}
	}
	if want := max(stable, log.Start()); log.LastStable() != want {
		t.Fatalf("the last stable offset is %d, want %d", log.LastStable(), want)
	}
}
