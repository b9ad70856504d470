package replication_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
	"github.com/ksim/ksim/replication"
)

func newLog() *replication.Log { return &replication.Log{Config: config.Levels{}.ResolveTopic()} }

func lead(log *replication.Log, epoch int32) *replication.Leader {
	leader := replication.NewLeader(1, log, time.Second, func(*isr.Progress) bool { return true })
	leader.Update(&metadata.Partition{Replicas: []int32{1, 2}, ISR: []int32{1}, Leader: 1, LeaderEpoch: epoch}, 0)
	return leader
}

func TestFollowerBecomesAPrefixOfTheLeaderAfterAnyElections(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		logs := []*replication.Log{newLog(), newLog(), newLog()}
		for epoch := range rapid.Int32Range(3, 15).Draw(t, "epochs") {
			order := rapid.Permutation(logs).Draw(t, "leader and follower")
			source, follower, leader := order[0], order[1], lead(order[0], epoch)
			for _, size := range rapid.SliceOfN(rapid.IntRange(1, 3), 0, 3).Draw(t, "batches") {
				leader.Append(batch.Build(batch.Options{}, make([]batch.Record, size)...), 0)
			}
			if rapid.Bool().Draw(t, "stalled") {
				continue
			}
			for round := int32(0); ; round++ {
				diverging, refusal := source.Locate(follower.Position())
				if refusal != code.None || round > epoch {
					t.Fatalf("round %d: %s", round, code.Name(refusal))
				}
				if diverging == replication.NoEpoch {
					break
				}
				follower.Reconcile(diverging)
			}
			batches, _ := source.Read(follower.End(), source.End(), rapid.IntRange(0, 400).Draw(t, "bytes"), false)
			follower.Copy(batches, 0, 0, 0)
			if own, all := follower.Batches(), source.Batches(); len(own) > len(all) || !slices.Equal(own, all[:len(own)]) {
				t.Fatalf("the follower's %d batches are no prefix of the leader's %d", len(own), len(all))
			}
		}
	})
}

func TestAnEmptiedLogGivesUpHiddenRecordsForABatchAroundItsEnd(t *testing.T) {
	source, follower := newLog(), newLog()
	lead(follower, 0).Append(batch.Build(batch.Options{}, batch.Record{}), 0)
	lead(source, 1).Append(batch.Build(batch.Options{}, batch.Record{}, batch.Record{}), 0)
	if !follower.Overlaps(source.Batches()) {
		t.Error("a log with a record takes a batch at the same offset")
	}
	follower.Copy(nil, 1, 1, 0)
	if follower.Overlaps(source.Batches()) {
		t.Error("an emptied log refuses the batch")
	}
	follower.Copy(source.Batches(), 2, 1, 0)
	follower.Crash()
	if !slices.Equal(follower.Batches(), source.Batches()) {
		t.Errorf("after a crash the follower has %d batches, want only the leader's", len(follower.Batches()))
	}
}

func TestOnlyAnIneligibleReplicaEndsARefusedProposal(t *testing.T) {
	for refusal, stays := range map[int16]bool{code.IneligibleReplica: false, code.FencedLeaderEpoch: true, code.InvalidUpdateVersion: true, code.InvalidRequest: true} {
		leader := lead(newLog(), 0)
		leader.Follower(2).Fetched(0, 0, 0)
		leader.ProposeJoin(leader.Follower(2))
		leader.Answered(nil, refusal)
		if blocked := leader.ProposeJoin(leader.Follower(2)) == nil; blocked != stays {
			t.Errorf("after %s, a new proposal is blocked: %v", code.Name(refusal), blocked)
		}
	}
}

func TestEpochsBelowMinusOneAreOlderThanAll(t *testing.T) {
	log := newLog()
	lead(log, 0)
	if got, want := log.EndOfEpoch(-2), (replication.EpochEnd{Epoch: -2, End: 0}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
