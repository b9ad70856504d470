package audit_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

// story is a run on three brokers, in which each producer writes one record to t/0.
type story struct {
	replicas int
	settings []string
	steps    []string
}

// play passes over the steps that the cluster refuses and the unclean elections that it does not need,
// of which the audit hears nothing. It returns the other steps, and the losses.
func (s story) play(t rapid.TB) (taken []string, lost []audit.Finding) {
	replicas := "replicas=" + "1,2,3"[:2*s.replicas-1]
	c, err := broker.New(broker.ManualClock(), broker.InMemory(), broker.Logf(func(string, ...any) {}), broker.Topic("t", append([]string{replicas}, s.settings...)...))
	if err != nil {
		t.Fatalf("%v", err)
	}
	defer c.Close()
	for _, step := range s.steps {
		needless := strings.HasSuffix(step, "unclean") && c.Leader("t", 0) != broker.NoLeader
		if !needless && c.Run(context.Background(), step) == nil {
			taken = append(taken, step)
		}
	}
	return taken, slices.DeleteFunc(c.Audit().Findings, func(f audit.Finding) bool { return f.Kind != audit.Lost })
}

// with follows one change that a remedy names for a client's record.
func (s story) with(t rapid.TB, change, client string) story {
	edit := func(rewrite func(step string) string) {
		s.steps = slices.Clone(s.steps)
		for i, step := range s.steps {
			s.steps[i] = rewrite(step)
		}
	}
	name, value, isSetting := strings.Cut(change, "=")
	brokers, keepsData := strings.CutPrefix(change, "keeping the data of broker ")
	switch {
	case change == "acks=all":
		edit(strings.NewReplacer(client+" acks=0", client, client+" acks=1", client).Replace)
	case change == "not asking for an unclean election":
		edit(strings.NewReplacer(" unclean", "").Replace)
	case keepsData:
		for id := range strings.SplitSeq(brokers, ",") {
			edit(strings.NewReplacer("wipe "+id, "kill "+id, "remove-broker "+id, "stop "+id).Replace)
		}
	case name == "replication.factor":
		s.replicas, _ = strconv.Atoi(value)
		s.steps = slices.DeleteFunc(slices.Clone(s.steps), func(step string) bool { return strings.HasPrefix(step, "reassign") })
	case isSetting:
		s.settings = append(slices.DeleteFunc(slices.Clone(s.settings), func(old string) bool { return strings.HasPrefix(old, name) }), change)
	default:
		t.Fatalf("cannot follow %q", change)
	}
	return s
}

// checkRemedies tells the story again with each remedy of each loss, and returns the losses.
func (s story) checkRemedies(t rapid.TB) (lost []audit.Finding) {
	s.steps, lost = s.play(t)
	for _, f := range lost {
		if len(f.SavedBy) == 0 {
			t.Fatalf("no remedy in %+v\n%v", s, f)
		}
		for _, remedy := range f.SavedBy {
			mended := s
			for change := range strings.SplitSeq(remedy, " and ") {
				mended = mended.with(t, change, "client="+f.Client)
			}
			_, still := mended.play(t)
			if i := slices.IndexFunc(still, func(g audit.Finding) bool { return g.Client == f.Client }); i >= 0 {
				t.Fatalf("%q does not help in %q %q\n%v\n%v", remedy, s.settings, s.steps, f, still[i])
			}
		}
	}
	return lost
}

func TestRemediesOfKnownLosses(t *testing.T) {
	for _, known := range []struct {
		replicas       int
		steps, savedBy string
	}{
		{3, "stall 2 3; W acks=1; kill 1; heal; settle", "acks=all"},
		{3, "powerloss 3; start 3; settle; stall 2 3; W acks=1; kill 1; heal; settle", "acks=all"},
		{3, "stall 2 3; W acks=1; advance 20s; kill 1; heal; settle; elect t/0 unclean", "acks=all and not asking for an unclean election | acks=all and min.insync.replicas=3"},
		{3, "stall 2 3; W acks=1; powerloss all; heal; start all; settle", "acks=all and flush.messages=1"},
		{3, "stop 2 3; W; powerloss 1; start all; settle", "min.insync.replicas=2 | flush.messages=1"},
		{3, "W; kill 2; fail-disk 1; advance 1s; kill 1; wipe 3; reassign t/0 replicas=2,3; heal; advance 6m; start all; settle", "keeping the data of broker 3"},
		{3, "stop 2 3; inject produce drop=request count=1; W acks=0; wipe 1", "acks=all and min.insync.replicas=2"},
		{1, "W; remove-broker 1", "replication.factor=2 and min.insync.replicas=2"},
	} {
		steps := strings.ReplaceAll(known.steps, "W", "produce t client=w")
		lost := story{replicas: known.replicas, steps: strings.Split(steps, "; ")}.checkRemedies(t)
		if len(lost) != 1 || strings.Join(lost[0].SavedBy, " | ") != known.savedBy {
			t.Errorf("%s: want one loss, saved by %s, and got %v", steps, known.savedBy, lost)
		}
	}
}

func drawSteps(t *rapid.T, label string, most int, choices ...string) (steps []string) {
	for range rapid.IntRange(1, most).Draw(t, label) {
		b := rapid.IntRange(1, 3).Draw(t, "broker")
		step := strings.NewReplacer("B", fmt.Sprint(b), "O", fmt.Sprint(b%3+1)).Replace(rapid.SampledFrom(choices).Draw(t, "step"))
		steps = append(steps, strings.Split(step, "; ")...)
	}
	return steps
}

func TestEveryRemedyPreventsItsLoss(t *testing.T) {
	testseed.SkipUnderRace(t)
	weaken := []string{"stall 2 3", "stall B", "isolate B", "stop B", "kill B", "lag B 3s", "freeze-metadata B", "cut B O oneway", "pause B", "advance 20s", "inject produce drop=request count=1"}
	destroy := []string{
		"kill 1", "wipe 1", "powerloss 1", "powerloss 1; powerloss 2; powerloss 3", "wipe B", "powerloss B", "kill B", "fail-disk B; advance 1s; kill B", "remove-broker B", "stop B", "heal",
		"start B", "settle", "advance 1s", "flush B", "elect t/0 broker=B", "settle; elect t/0 unclean", "reassign t/0 replicas=B,O", "reassign t/0 replicas=B",
	}
	losses := 0
	rapid.Check(t, func(t *rapid.T) {
		s := story{replicas: rapid.SampledFrom([]int{3, 3, 2, 1}).Draw(t, "replicas"), settings: []string{
			rapid.SampledFrom([]string{"min.insync.replicas=1", "min.insync.replicas=2"}).Draw(t, "ISR"),
			rapid.SampledFrom([]string{"retention.ms=-1", "unclean.leader.election.enable=true", "flush.messages=1"}).Draw(t, "setting"),
		}}
		for i := range rapid.IntRange(1, 3).Draw(t, "records") {
			write := fmt.Sprintf("produce t timeout=40s client=w%d%s", i, rapid.SampledFrom([]string{" acks=1", "", " acks=0"}).Draw(t, "acks"))
			s.steps = slices.Concat(s.steps, drawSteps(t, "before", 2, weaken...), []string{write}, drawSteps(t, "after", 5, destroy...), []string{"heal", "resume all"})
			s.steps = append(s.steps, rapid.SampledFrom([]string{"settle", "start 2 3"}).Draw(t, "restart"), "settle", "start all", "settle")
		}
		losses += len(s.checkRemedies(t))
	})
	if t.Log(losses, "losses"); losses < 20 {
		t.Errorf("only %d losses were tried", losses)
	}
}
