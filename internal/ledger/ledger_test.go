package ledger

import (
	"slices"
	"strconv"
	"testing"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/remedy"
	"github.com/ksim/ksim/internal/retries"
	"github.com/ksim/ksim/internal/testseed"
)

// soleLog is a cluster of one replica, whose log a test can cut at will. It knows only the epochs of
// the batches that it still has, as a follower that copied a compacted log does.
type soleLog struct {
	Ledger
	batches    []*batch.Batch
	start, end int64
	key        Key
	connection *retries.Connection
}

func newSoleLog() *soleLog {
	s := &soleLog{}
	s.Cluster, s.connection = s, s.Connect(1)
	return s
}

func (s *soleLog) Now() clock.Time                 { return 0 }
func (s *soleLog) Hidden() clock.Time              { return 0 }
func (s *soleLog) Replicas(Key) ([]Replica, int32) { return []Replica{{1, s}}, 1 }
func (s *soleLog) Start() int64                    { return s.start }
func (s *soleLog) SavedStart() int64               { return s.start }
func (s *soleLog) End() int64                      { return s.end }

func (s *soleLog) Setup(Key) (remedy.Setup, bool) { return remedy.Setup{Replicas: []int32{1}}, true }

func (s *soleLog) From(offset int64) []*batch.Batch {
	return slices.DeleteFunc(slices.Clone(s.batches), func(b *batch.Batch) bool { return b.Last < offset })
}

func (s *soleLog) EpochAt(offset int64) int32 {
	for _, b := range slices.Backward(s.batches) {
		if b.Base <= offset {
			return b.LeaderEpoch()
		}
	}
	return -1
}

func (s *soleLog) write(epoch int32, client string) {
	b, p := batch.Build(batch.Options{}, batch.Record{}), s.Partition(s.key, "t")
	w := new(Write)
	s.Send(w, Attempt{Sender: retries.Sender{Topic: "t", Client: client}, Attempt: retries.Attempt{Connection: s.connection, Acks: 1, Batch: b}})
	b.Stamp(s.end, epoch)
	s.batches, s.end = append(s.batches, b), s.end+1
	p.Appended(s, b)
	w.Replicated(1)
	w.Stored(p)
	w.Acknowledge()
}

func (s *soleLog) wantLost(t *testing.T, when string, want int) {
	t.Helper()
	if report := s.Report(); report.Lost != want {
		t.Fatalf("%s, want %d lost in: %v", when, want, report)
	}
}

func TestDeletionNeitherMakesNorHidesALoss(t *testing.T) {
	s := newSoleLog()
	s.write(0, "c")
	s.write(0, "c")
	s.batches, s.end = s.batches[:1], 1
	for range 3 {
		s.write(1, "c")
	}
	s.wantLost(t, "after a truncation", 1)
	s.batches = slices.Delete(s.batches, 1, 3)
	s.wantLost(t, "after compaction", 1)
	s.batches, s.start = nil, s.end
	s.wantLost(t, "after trimming", 1)
	s.write(2, "c")
	s.Find(Key{}).NoteStart(s)
	s.batches, s.start, s.end = nil, 0, 0
	s.wantLost(t, "after a wipe", 2)
}

func TestCountsOutlastTheLimitOnRanges(t *testing.T) {
	testseed.SkipUnderRace(t)
	s := newSoleLog()
	const writes = 2 * maxSpans
	for i := range writes {
		s.write(0, strconv.Itoa(i%2))
	}
	if kept := len(s.Find(Key{}).acknowledged); kept > maxSpans {
		t.Fatalf("%d ranges are kept", kept)
	}
	s.batches, s.end = nil, 0
	if r := s.Report(); r.Acknowledged != writes || r.Lost != writes || len(r.Findings) != maxFindings || len(r.Dropped) != 2 {
		t.Fatalf("acknowledged %d, lost %d, %d findings, dropped %q", r.Acknowledged, r.Lost, len(r.Findings), r.Dropped)
	}
}

func TestOneProducersWritesAreOneRange(t *testing.T) {
	s := newSoleLog()
	for range 100 {
		s.write(0, "c")
	}
	if kept := s.Find(Key{}).acknowledged; len(kept) != 1 {
		t.Fatalf("the ranges are %v", kept)
	}
}

func (*soleLog) Electable(Key) []int32    { return nil }
func (*soleLog) Coordinated() Coordinated { return Coordinated{} }

func (s *soleLog) RecoveredEnd(Key, int32) int64 { return s.end }

func (*soleLog) EndedBy(int64) (int64, bool) { return 0, false }

func (*soleLog) Aborted(*batch.Batch) bool { return false }

func (*soleLog) Outcome(int64, int64) batch.Outcome { return batch.Unknown }

func TestALossOutlastsTheLimitOnEpochs(t *testing.T) {
	s := newSoleLog()
	s.write(0, "c")
	s.batches, s.end = nil, 0
	for epoch := range int32(maxHistory + 1) {
		s.write(epoch+1, "c")
	}
	if kept := len(s.Find(Key{}).branches); kept > maxHistory {
		t.Fatalf("%d epochs are kept", kept)
	}
	s.wantLost(t, "after many epochs", 1)
	s.batches, s.end = s.batches[:maxHistory], maxHistory
	s.wantLost(t, "after another truncation", 2)
	if doubts := s.Report().Undecided; len(doubts) > 0 {
		t.Fatalf("the forgotten records are still stored, but: %v", doubts)
	}
	s.batches, s.end = s.batches[:1], 1
	if doubts := s.Report().Undecided; len(doubts) == 0 || doubts[0].Kind != audit.Lost {
		t.Fatalf("forgotten records are gone, and the doubts are %v", doubts)
	}
}

func TestLossesOutlastTheLimitOnDeletedTopics(t *testing.T) {
	s := newSoleLog()
	const topics = 2 * maxHistory
	for i := range topics {
		s.key.TopicID[0], s.key.TopicID[1] = byte(i), byte(i>>8)
		s.write(0, "c")
		s.write(0, "c")
		s.batches, s.end = s.batches[:1], 1
		s.TopicDeleted(s.key.TopicID)
		s.batches, s.end = nil, 0
	}
	if len(s.partitions) > maxHistory || len(s.byKey) > maxHistory {
		t.Fatalf("%d accounts are kept", len(s.partitions))
	}
	s.wantLost(t, "after all were deleted", topics)
}

func TestForgottenTransactionsAreADoubtOnceRecordsAreLost(t *testing.T) {
	testseed.SkipUnderRace(t)
	s := newSoleLog()
	s.write(0, "c")
	for range maxEntries + 1 {
		s.TransactionOf(1, 0, s.Order(nil, 1))
		s.EndAsked(1, true, s.Order(nil, 1))
		s.Decided("x", batch.Marker{ProducerID: 1, Commit: true}, false)
	}
	if err := s.Report().Err(); err != nil {
		t.Fatal(err)
	}
	if s.batches, s.end = nil, 0; s.Report().Err(audit.PartialTransaction) == nil {
		t.Fatal("the report is sure that no transaction is partial")
	}
}

func (*soleLog) Underway() []*Write { return nil }
