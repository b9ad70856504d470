package replication

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/config"
)

func compactedLog() *Log {
	return &Log{Config: config.Levels{Topic: config.Values{"cleanup.policy": "compact", "delete.retention.ms": "0", "internal.segment.bytes": "300"}}.ResolveTopic()}
}

func appendCommitted(log *Log, b *batch.Batch) {
	b.Stamp(log.end, 0)
	log.append(b, 0)
	log.highWatermark = log.end
}

func keyed(producerID int64, key, value []byte) *batch.Batch {
	return batch.Build(batch.Options{Transactional: producerID >= 0, Producer: &batch.Producer{ID: producerID}}, batch.Record{Key: key, Value: value})
}

// table is what a read_committed consumer builds from a log. Like a real one, it skips a producer's
// batches from the start of a listed transaction up to an abort marker.
func table(log *Log) map[string]string {
	values, skipping := map[string]string{}, map[int64]bool{}
	aborted := log.AbortedIn(0, log.LastStable())
	batches, _ := log.Read(0, log.LastStable(), 1<<30, true)
	for _, b := range batches {
		aborted = slices.DeleteFunc(aborted, func(t Transaction) bool {
			skipping[t.ProducerID] = skipping[t.ProducerID] || t.First <= b.Last
			return t.First <= b.Last
		})
		if m, ok := b.Marker(); ok && !m.Commit {
			skipping[m.ProducerID] = false
		}
		if b.IsControl() || skipping[b.ProducerID()] {
			continue
		}
		for _, r := range b.StoredRecords() {
			if values[string(r.Key)] = string(r.Value); r.Value == nil {
				delete(values, string(r.Key))
			}
		}
	}
	return values
}

func TestCompactionChangesNoConsumersTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, compacted := compactedLog(), compactedLog()
		add := func(b *batch.Batch) {
			appendCommitted(whole, b)
			appendCommitted(compacted, b)
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				value := rapid.SampledFrom([][]byte{strconv.AppendInt(nil, whole.end, 10), nil}).Draw(t, "value")
				add(keyed(rapid.Int64Range(-1, 1).Draw(t, "producer"), []byte{rapid.ByteRange('a', 'c').Draw(t, "key")}, value))
			},
			"end": func(t *rapid.T) {
				add(batch.Marker{ProducerID: rapid.Int64Range(0, 1).Draw(t, "producer"), Commit: rapid.Bool().Draw(t, "commit")}.Build(0))
			},
			"compact": func(*rapid.T) {
				compacted.Roll(0)
				compacted.Compact(0)
			},
			"rebuild": func(*rapid.T) { compacted.producers.rebuild(compacted.batches) },
			"": func(t *rapid.T) {
				follower := compactedLog()
				follower.Copy(compacted.Batches(), compacted.highWatermark, 0, 0)
				for _, log := range []*Log{compacted, follower} {
					if got, want := table(log), table(whole); !maps.Equal(got, want) || log.LastStable() != whole.LastStable() {
						t.Fatalf("got %v up to %d, want %v up to %d", got, log.LastStable(), want, whole.LastStable())
					}
				}
			},
		})
	})
}

func TestAnAbortedTransactionGoesInThreePasses(t *testing.T) {
	log := compactedLog()
	appendCommitted(log, keyed(1, []byte("a"), []byte("aborted")))
	appendCommitted(log, batch.Marker{ProducerID: 1}.Build(0))
	appendCommitted(log, keyed(1, []byte("a"), []byte("committed")))
	appendCommitted(log, batch.Marker{ProducerID: 1, Commit: true}.Build(0))
	log.Roll(0)
	for pass, want := range [][]int64{{1, 2, 3}, {1, 2, 3}, {2, 3}} {
		log.Compact(0)
		var bases []int64
		for _, b := range log.Batches() {
			bases = append(bases, b.Base)
		}
		if !slices.Equal(bases, want) || table(log)["a"] != "committed" {
			t.Fatalf("pass %d leaves the batches %v and the table %v, want %v", pass+1, bases, table(log), want)
		}
	}
}

func TestATruncatedLogDoesNotEndInAGap(t *testing.T) {
	log := compactedLog()
	for _, key := range []string{"a", "b", "b", "b"} {
		appendCommitted(log, keyed(-1, []byte(key), []byte("value")))
	}
	log.Roll(0)
	log.Compact(0)
	if log.Reconcile(EpochEnd{End: 2}); log.End() != 1 {
		t.Errorf("the log ends at %d, and its last batch at %d", log.End(), log.Batches()[0].Last+1)
	}
}

func TestSmallTrimsSeldomCopyTheBatchList(t *testing.T) {
	log := &Log{Config: config.Levels{}.ResolveTopic()}
	for range 1000 {
		appendCommitted(log, keyed(-1, nil, nil))
	}
	copies := 0
	for offset := range int64(900) {
		second := &log.batches[1]
		log.AdvanceStart(offset + 1)
		if log.SaveStart(); second != &log.batches[0] {
			copies++
		}
	}
	if copies < 1 || copies > 5 {
		t.Errorf("900 trims made %d copies", copies)
	}
}
