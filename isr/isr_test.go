package isr_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

func TestWithoutELRTheLastMemberStaysListed(t *testing.T) {
	old := &metadata.Partition{Replicas: []int32{1, 2}, ISR: []int32{2}, Leader: 2, LastLeader: -1}
	want := *old
	want.ISR = nil
	rules := isr.Rules{CanServe: func(id int32) bool { return id == 1 }, MinISR: 1, Prefer: -1, Distrust: -1}
	offline, _ := isr.Decide(old, want, rules)
	if offline.Leader != -1 || !slices.Equal(offline.ISR, []int32{2}) {
		t.Fatalf("offline: %+v", offline)
	}
	rules.CanServe = func(int32) bool { return true }
	if back, basis := isr.Decide(offline, *offline, rules); back.Leader != 2 || back.LeaderEpoch != 2 || basis != isr.FromISR {
		t.Fatalf("back: %+v, %v", back, basis)
	}
}

func TestDecisionsKeepTheirInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		up := map[int32]bool{1: true, 2: true, 3: true}
		rules := isr.Rules{CanServe: func(id int32) bool { return up[id] }, MinISR: rapid.IntRange(1, 3).Draw(t, "min ISR"), ELR: true, Unclean: rapid.Bool().Draw(t, "unclean"), Prefer: -1, Distrust: -1}
		p := &metadata.Partition{Replicas: []int32{1, 2, 3}, ISR: []int32{1, 2, 3}, Leader: 1, LastLeader: -1}
		for _, id := range rapid.SliceOfN(rapid.Int32Range(1, 3), 5, 30).Draw(t, "toggled") {
			want := *p
			up[id], want.ISR = !up[id], isr.Without(p.ISR, id)
			if up[id] && p.Leader != -1 {
				want.ISR = append(want.ISR, id)
			}
			next, basis := isr.Decide(p, want, rules)
			for rule, holds := range map[string]bool{
				"the leader is up and in the ISR":     next.Leader == -1 || up[next.Leader] && slices.Contains(next.ISR, next.Leader),
				"ISR and ELR are disjoint":            len(isr.Without(next.ELR, next.ISR...)) == len(next.ELR),
				"only a small ISR has an ELR":         len(next.ISR) < rules.MinISR || len(next.ELR) == 0,
				"the leader epoch counts leaders":     (next.LeaderEpoch == p.LeaderEpoch+1) == (next.Leader != p.Leader),
				"clean stops need no unclean leaders": rules.Unclean || !basis.MayLoseData(),
			} {
				if !holds {
					t.Fatalf("%s: from %+v to %+v", rule, p, next)
				}
			}
			p = next
		}
	})
}

func TestControllerRefusesStaleAndIneligibleProposals(t *testing.T) {
	image := &metadata.Image{Brokers: []*metadata.Broker{{ID: 1, Epoch: 10}, {ID: 2, Epoch: 20}, {ID: 3, Fenced: true}}}
	current := &metadata.Partition{Leader: 1, LeaderEpoch: 4, Epoch: 7}
	for _, c := range []struct {
		spoil func(*isr.Proposal)
		want  int16
	}{
		{func(*isr.Proposal) {}, code.None},
		{func(p *isr.Proposal) { p.LeaderEpoch, p.PartitionEpoch = 3, 6 }, code.FencedLeaderEpoch},
		{func(p *isr.Proposal) { p.PartitionEpoch = 6 }, code.InvalidUpdateVersion},
		{func(p *isr.Proposal) { p.Leader = 2 }, code.InvalidRequest},
		{func(p *isr.Proposal) { p.ISR = []int32{2} }, code.InvalidRequest},
		{func(p *isr.Proposal) { p.BrokerEpochs[1] = 19 }, code.IneligibleReplica},
		{func(p *isr.Proposal) { p.ISR[1], p.BrokerEpochs[1] = 3, -1 }, code.IneligibleReplica},
	} {
		p := isr.Proposal{Leader: 1, LeaderEpoch: 4, PartitionEpoch: 7, ISR: []int32{1, 2}, BrokerEpochs: []int64{-1, 20}}
		c.spoil(&p)
		if got := p.Check(current, image); got != c.want {
			t.Errorf("%+v: got %s, want %s", p, code.Name(got), code.Name(c.want))
		}
	}
}
