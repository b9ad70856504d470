package trace

import (
	"math"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

func TestChangesAreReadAsTheyWereAdded(t *testing.T) {
	offset := rapid.OneOf(rapid.Int64Range(0, 3), rapid.Int64Range(0, math.MaxInt64))
	rapid.Check(t, func(t *rapid.T) {
		l, now := &Log{}, time.Duration(0)
		ids := []ReplicaID{l.AddReplica(ReplicaName{}), l.AddReplica(ReplicaName{})}
		var want []LogChange
		t.Repeat(map[string]func(*rapid.T){
			"change": func(t *rapid.T) {
				now += time.Duration(rapid.Int64Range(0, 1<<50).Draw(t, "pause"))
				id := &ids[rapid.IntRange(0, 1).Draw(t, "replica")]
				m := Marks{
					offset.Draw(t, "start"), offset.Draw(t, "watermark"), offset.Draw(t, "end"),
					rapid.Int32Min(-1).Draw(t, "epoch"), rapid.Bool().Draw(t, "leads"), rapid.Bool().Draw(t, "gone"),
				}
				if m != l.Marks(*id) {
					want = append(want, LogChange{Stamp{l.Sequence() + 1, now}, m, *id})
				}
				if l.SetMarks(now, *id, m); m.Gone {
					*id = l.AddReplica(ReplicaName{})
				}
			},
			"retire": func(t *rapid.T) {
				last := rapid.Uint64Max(l.Sequence()).Draw(t, "last")
				l.logs.retireUpTo(last)
				want = slices.DeleteFunc(want, func(c LogChange) bool { return c.Sequence <= last })
			},
			"": func(t *rapid.T) {
				if got := l.History().Logs.Changes; !slices.Equal(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			},
		})
	})
}

func TestTrafficIsReadAsItWasAdded(t *testing.T) {
	l := &Log{}
	var want []Event
	for i := range 256 {
		bit := func(n int) int32 { return int32(i >> n & 1) }
		e := Event{
			At: time.Duration(i), Kind: Write + Kind(bit(0)), Acks: int16(bit(1)), Code: int16(i), Broker: bit(2),
			Partition: bit(3), Epoch: bit(4), Offset: int64(i) << 40, End: int64(i)<<40 + int64(i),
			Topic: "ab"[bit(5):], Note: "cd"[bit(6):],
		}
		l.Add(e)
		e.sequence = l.Sequence()
		want = append(want, e)
	}
	var read []Event
	l.Read(&Cursor{}, func(e *Event) { read = append(read, *e) })
	for name, got := range map[string][]Event{"All": l.All(), "History": l.History().Events(), "Read": read} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %v", name, got)
		}
	}
}
