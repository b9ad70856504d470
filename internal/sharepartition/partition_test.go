package sharepartition_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/sharepartition"
	"github.com/ksim/ksim/internal/sharestate"
	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	m.Run()
}

type span = sharestate.Span

// world is a share partition's broker and its share coordinator, with a model of each record.
type world struct {
	*rapid.T
	rules       sharepartition.Rules
	queue       clock.Queue
	log         []*batch.Batch
	coordinator *sharestate.Coordinator
	partition   *sharepartition.Partition
	// writes are on their way to the coordinator.
	writes []func(fails bool)
	holder map[int64]string
	// ended has the fates that were stored, and decided the offsets that were ever given one.
	ended   map[int64]sharepartition.Fate
	decided map[int64]bool
}

var key sharestate.Key

func (w *world) Store(batch.Record) int16     { return code.None }
func (w *world) AfterCommit(done func(int16)) { done(code.None) }
func (w *world) Exists(sharestate.Key) bool   { return true }
func (w *world) Rules() sharepartition.Rules  { return w.rules }
func (w *world) Wake()                        {}
func (w *world) Advanced(int64)               {}

func (w *world) WriteDeadLetters(_ span, _ sharepartition.Fate, done func(bool)) {
	w.writes = append(w.writes, func(fails bool) { done(!fails) })
}

func (w *world) Write(change sharestate.State, done func(int16)) {
	w.writes = append(w.writes, func(fails bool) {
		if fails {
			done(code.CoordinatorNotAvailable)
		} else {
			w.coordinator.Write(key, change, done)
		}
	})
}

func each(s span, visit func(offset int64)) {
	for offset := s.First; offset <= s.Last; offset++ {
		visit(offset)
	}
}

func (w *world) Deciding(s span, _ sharepartition.Fate) {
	each(s, func(o int64) { w.decided[o] = true })
}
func (w *world) Ended(s span, f sharepartition.Fate) { each(s, func(o int64) { w.ended[o] = f }) }
func (w *world) Expired(_ string, s span)            { each(s, func(o int64) { delete(w.holder, o) }) }

func (w *world) elect() {
	if w.partition != nil {
		w.partition.Close()
	}
	w.writes, w.holder = nil, map[int64]string{}
	w.partition = sharepartition.New(w, w, nil, w.coordinator.States[key])
}

func (w *world) acquire(d sharepartition.Demand) []span {
	next, open := w.partition.Next(w.rules)
	from := slices.IndexFunc(w.log, func(b *batch.Batch) bool { return b.Last >= next })
	if !open || from < 0 {
		return nil
	}
	taken, count := w.partition.Acquire(d, w.rules, w.log[from:], nil), int64(0)
	for _, s := range taken {
		each(s, func(o int64) {
			if w.holder[o] != "" || w.ended[o] == sharepartition.Accepted || s.Count > w.rules.DeliveryLimit {
				w.Fatalf(
					"%d is acquired for the %dth time; its holder is %q and its fate %d",
					o,
					s.Count,
					w.holder[o],
					w.ended[o],
				)
			}
			w.holder[o], count = d.ID, count+1
		})
	}
	if d.Exact && count > d.MaxRecords {
		w.Fatalf("%d records are acquired, of at most %d", count, d.MaxRecords)
	}
	return taken
}

func (w *world) acknowledge(by sharepartition.Holder, s span, kind int8) {
	start := w.partition.Start()
	w.partition.Acknowledge(
		by,
		[]sharepartition.Ack{{First: s.First, Last: s.Last, Types: []int8{kind}}},
		func(err *code.Error) {
			each(s, func(o int64) {
				if err != nil || o < start {
					return
				}
				if w.holder[o] != by.ID {
					w.Fatalf("%s has acknowledged %d, whose holder is %q", by.ID, o, w.holder[o])
				}
				if kind != sharepartition.AckRenew {
					delete(w.holder, o)
				}
			})
		},
	)
}

func (w *world) finishWrite(i int, fails bool) {
	write := w.writes[i]
	w.writes = slices.Delete(w.writes, i, i+1)
	write(fails)
}

func TestARecordHasOneHolderAndInTheEndAFate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{
			T:       t,
			ended:   map[int64]sharepartition.Fate{},
			decided: map[int64]bool{},
			rules: sharepartition.Rules{
				DeliveryLimit: rapid.Int16Range(
					2,
					6,
				).Draw(
					t,
					"limit",
				),
				LockLimit:    rapid.Int64Range(3, 20).Draw(t, "locks"),
				LockDuration: 3 * time.Second,
				MayRenew:     true,
				DeadLetters:  rapid.Bool().Draw(t, "dead letters"),
			},
		}
		end := int64(0)
		for _, size := range rapid.SliceOfN(rapid.Int64Range(1, 6), 1, 6).Draw(t, "batches") {
			w.log, end = append(w.log, &batch.Batch{Base: end, Last: end + size - 1}), end+size
		}
		w.coordinator = sharestate.New(w, sharestate.States{key: {}})
		w.elect()
		for range 80 {
			by := sharepartition.Holder{ID: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "member"), Timers: &w.queue}
			switch action := rapid.Uint32().Draw(t, "action") % 20; {
			case action < 5:
				w.acquire(sharepartition.Demand{
					Holder: by, MaxRecords: rapid.Int64Range(1, 9).Draw(t, "records"), Exact: action < 2, BatchSize: 3,
				})
			case action < 12:
				first := w.partition.Start() + rapid.Int64Range(-1, 5).Draw(t, "first")
				w.acknowledge(by, span{First: first, Last: first + rapid.Int64Range(0, 2).Draw(t, "more")},
					rapid.Int8Range(sharepartition.AckAccept, sharepartition.AckRenew).Draw(t, "type"))
			case action < 17 && len(w.writes) > 0:
				w.finishWrite(rapid.IntRange(0, len(w.writes)-1).Draw(t, "write"), action == 12)
			case action == 19:
				w.elect()
			default:
				w.queue.AdvanceTo(w.queue.Now() + time.Second)
			}
		}
		last := sharepartition.Holder{ID: "last", Timers: &w.queue}
		for round := 0; w.partition.Start() < end; round++ {
			if round > 100 {
				t.Fatalf("the group is stuck at %d, with %v", w.partition.Start(), w.partition.Spans())
			}
			w.queue.AdvanceTo(w.queue.Now() + time.Minute)
			for _, s := range w.acquire(sharepartition.Demand{Holder: last, MaxRecords: end, BatchSize: end}) {
				w.acknowledge(last, s, sharepartition.AckAccept)
			}
			for len(w.writes) > 0 {
				w.finishWrite(0, false)
			}
		}
		each(span{Last: end - 1}, func(o int64) {
			if !w.decided[o] {
				t.Fatalf("%d was passed over", o)
			}
		})
	})
}
