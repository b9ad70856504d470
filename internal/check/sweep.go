package check

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
)

// longestTimeout outlasts the minute for which many clients wait by default, before they give up and start afresh.
const longestTimeout = 65 * time.Second

// mostTries is how often a trial runs whose signal loses a race with the service's timer.
const mostTries = 3

// sweeper runs trials until one fails for certain.
type sweeper struct {
	*checker
	*planner
	planned []fault
	// trials ends with the budget. confirming does not, as a suspicion that is cut off would pass for a clean sweep.
	trials, confirming context.Context
	stop               func()
	// A hang takes long to confirm, so it has a turn of its own. Any other suspicion ends the round of trials that
	// are under way, to have the cores to itself. They start again after its turn, which guards the round.
	hangTurn, turn sync.Mutex
	round          context.Context
	endRound       func()

	mu          sync.Mutex
	taken       int
	commitsLate bool
	// best is the failure that has come again most often. control is a run without faults that did not match.
	best    *suspicion
	control *script.Result
}

// suspicion is a trial that has failed.
type suspicion struct {
	faults []fault
	run    *script.Result
	// timing is that of its reruns.
	timing timing
	// failures counts how many of its reruns failed too.
	reruns, failures int
}

func (s *suspicion) certain() bool { return s != nil && s.failures == s.reruns }

// sweep fills in the result, unless it returns a control that puts the reference in doubt.
func (c *checker) sweep(ctx, budget context.Context, r *reference) (*script.Result, error) {
	s := &sweeper{checker: c, planner: c.newPlanner(r)}
	s.planned = longestFirst(s.plan(), cap(c.slots))
	trials, endTrials := context.WithCancel(budget)
	confirming, endConfirming := context.WithCancel(ctx)
	s.trials, s.confirming, s.stop = trials, confirming, func() { endTrials(); endConfirming() }
	defer s.stop()
	s.round, s.endRound = context.WithCancel(trials)
	c.result.Planned = len(s.planned)
	s.tellProgress()
	var workers sync.WaitGroup
	for range cap(c.slots) {
		workers.Go(func() {
			for faults, planned := s.next(); faults != nil; faults, planned = s.next() {
				s.try(faults, planned)
			}
		})
	}
	workers.Wait()
	switch {
	case s.best.certain() || s.best != nil && s.control == nil:
		s.report(s.shrink(ctx, s.best))
	case s.control != nil:
		return s.control, nil
	case c.result.Ran == 0 && budget.Err() != nil:
		return nil, cannotJudge(nil, "the budget ran out before the first trial had ended")
	case c.result.Ran == 0:
		return nil, cannotJudge(nil, "no trial came to its end: %s", c.result.Trials[0].Outcome)
	case s.commitsLate:
		c.result.note("After a rebalance, it committed work that it had in hand for a partition that it had lost. " +
			"That loses nothing, but records can come again.")
	}
	return nil, nil
}

// longestFirst moves the faults that wait longest to the front, since a sweep is not over before they are. At least
// half of the slots, and all of a few, are left to the likeliest, which keep their order.
func longestFirst(planned []fault, slots int) []fault {
	const keptSlots = 4
	longest := slices.SortedStableFunc(slices.Values(planned), func(a, b fault) int {
		return cmp.Compare(b.waits, a.waits)
	})
	longest = longest[:max(min(slots/2, slots-keptSlots, len(planned)), 0)]
	return append(longest, slices.DeleteFunc(planned, func(f fault) bool {
		return slices.ContainsFunc(longest, func(long fault) bool { return long.summary == f.summary })
	})...)
}

// next returns the planned faults one by one, and then combinations if the user has given time for them.
func (s *sweeper) next() (faults []fault, planned bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.taken++; {
	case s.trials.Err() != nil:
	case s.taken <= len(s.planned):
		return s.planned[s.taken-1 : s.taken], true
	case s.Budget > 0 && s.best == nil:
		return s.combination(s.taken), false
	}
	return nil, false
}

// runTrial returns nil if the sweep ends first.
func (s *sweeper) runTrial(faults []fault) *script.Result {
	for s.trials.Err() == nil {
		s.turn.Lock()
		round := s.round
		s.turn.Unlock()
		run := s.run(round, s.trialScript(s.reference, faults, s.timing()))
		if run.Verdict != script.Invalid || round.Err() == nil {
			return run
		}
	}
	return nil
}

func (s *sweeper) try(faults []fault, planned bool) {
	run := s.runTrial(faults)
	for tries := 1; tries < mostTries && planned && faults[0].cameLate(run); tries++ {
		run = cmp.Or(s.runTrial(faults), run)
	}
	if run == nil {
		return
	}
	trial := Trial{Fault: summarize(faults), Outcome: Survived, Seconds: run.Seconds}
	switch {
	case run.Service.Finding != nil:
		trial.Outcome = s.confirm(&suspicion{faults: faults, run: run})
	case run.Verdict != script.Passed:
		trial.Outcome = Inconclusive + ": " + run.Reason
	case slices.Contains(run.Service.Strikes, "") && planned:
		trial.Outcome = NotStruck
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commitsLate = s.commitsLate || run.Service.LateCommits > 0
	if trial.Outcome != "" {
		s.result.add(trial, planned)
	}
	s.tellProgress()
}

func (s *sweeper) tellProgress() {
	if combinations := s.result.Combinations; combinations > 0 {
		s.tell("%d of %d trials, and %s", s.result.Ran, len(s.planned), plural(combinations, "combination"))
	} else {
		s.tell("%d of %d trials", s.result.Ran, len(s.planned))
	}
}

// waits reports whether more patience could make a finding go away.
func waits(f *service.Finding) bool {
	return slices.Contains([]service.Kind{service.Missing, service.Stuck, service.Uncommitted,
		service.Unconnected}, f.Kind)
}

func hangs(f *service.Finding) bool { return waits(f) && f.Kind != service.Missing }

// takeTurn returns how to give it back.
func (s *sweeper) takeTurn(f *service.Finding) func() {
	if hangs(f) {
		s.hangTurn.Lock()
		return s.hangTurn.Unlock
	}
	s.turn.Lock()
	s.endRound()
	return func() {
		s.round, s.endRound = context.WithCancel(s.trials)
		s.turn.Unlock()
	}
}

// rerun returns the results of a trial's reruns, and of fresh runs without faults beside them.
func (s *sweeper) rerun(suspect *suspicion) (reruns, controls []*script.Result) {
	first := suspect.run.Service.Finding
	suspect.timing = s.timing().doubled()
	if hangs(first) {
		suspect.timing.patience = max(suspect.timing.patience, longestTimeout)
	}
	count := 2
	if cap(s.slots) <= count+1 && !first.Altered { // its runs are dear
		count = 1
	}
	texts := slices.Repeat([]string{s.trialScript(s.reference, suspect.faults, suspect.timing)}, count)
	control := s.timing().doubled()
	feedings := []feeding{inWaves}
	if first.Altered { // a field may differ in only some runs
		feedings = []feeding{inWaves, oneByOne, asBacklog}
	} else if first.Kind == service.Missing {
		feedings = []feeding{asBacklog}
	}
	for _, variant := range feedings {
		texts = append(texts, s.cleanScript(variant, control))
	}
	runs := s.runAll(s.confirming, texts...)
	return runs[:count], runs[count:]
}

// confirm runs a trial again with twice the patience. It returns the trial's outcome, or "" if the sweep has
// ended meanwhile.
func (s *sweeper) confirm(suspect *suspicion) string {
	first := suspect.run.Service.Finding
	defer s.takeTurn(first)()
	s.mu.Lock()
	s.tell("a trial has failed; running it again")
	s.mu.Unlock()
	reruns, controls := s.rerun(suspect)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.confirming.Err() != nil {
		return ""
	}
	for _, control := range controls {
		if control.Verdict == script.Invalid || s.disagreement(control.Service) != "" {
			s.control = control
			s.stop()
			return ""
		}
	}
	// An extra copy, a wrong order or a commit that moved back is its own proof. Chance can explain the others.
	suspect.count(reruns)
	if suspect.failures == 0 && waits(first) || !suspect.certain() && (first.Altered || hangs(first)) {
		return NotRepeated
	}
	if s.best == nil || suspect.failures > s.best.failures {
		s.best = suspect
	}
	if suspect.certain() {
		s.stop()
	}
	return Failed
}

// count keeps the last rerun that failed, as that is what the script does.
func (s *suspicion) count(reruns []*script.Result) {
	for _, run := range reruns {
		if s.reruns++; run.Service.Finding != nil && run.Service.Finding.Kind != service.Unconnected {
			s.failures, s.run = s.failures+1, run
		}
	}
}

// shrink drops faults from a combination for as long as it goes on failing.
func (s *sweeper) shrink(ctx context.Context, found *suspicion) *suspicion {
	for i := 0; i < len(found.faults) && len(found.faults) > 1; i++ {
		s.tell("shrinking %s", plural(len(found.faults), "fault"))
		smaller := &suspicion{faults: slices.Delete(slices.Clone(found.faults), i, i+1), timing: found.timing}
		text := s.trialScript(s.reference, smaller.faults, smaller.timing)
		if smaller.count(s.runAll(ctx, text, text)); smaller.certain() {
			found, i = smaller, i-1
		}
	}
	return found
}

func (s *sweeper) report(found *suspicion) {
	found.run.Service.Finding.Fault = summarize(found.faults)
	caveat := ""
	if !found.certain() {
		caveat = "This depends on timing: the trial does not fail every time."
	}
	s.result.find(found.run, s.trialScript(s.reference, found.faults, found.timing), caveat)
}
