package check

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/service"
)

const (
	// longHold outlasts the usual commit timer, and many a service's own timeout.
	longHold = 6 * time.Second
	// longRefusal outlasts a few retries.
	longRefusal = 2 * time.Second
)

// planner chooses faults from the requests of a run without any.
type planner struct {
	*reference
	// ends are how many inputs are fed by the end of each wave. Most faults strike in the wave usual.
	ends  []int
	usual int
	// writes and commits have the most telling request first.
	writes, commits []aim
	// tables are the inputs that are fed whole before the largest.
	tables []string
	faults []fault
}

func (c *checker) newPlanner(r *reference) *planner {
	p := &planner{reference: r}
	fed := 0
	for _, size := range c.waves(waveCount) {
		fed += size
		p.ends = append(p.ends, fed)
	}
	for _, s := range c.streams[:max(len(c.streams)-1, 0)] {
		p.tables = append(p.tables, s.topic)
	}
	p.usual = max(min(len(c.streams), len(p.ends)-1), 0)
	topics := slices.DeleteFunc(slices.Clone(r.Written), func(t service.Topic) bool {
		return slices.Contains(r.unprompted, t.Name)
	})
	slices.SortStableFunc(topics, func(a, b service.Topic) int { return cmp.Compare(p.weight(b), p.weight(a)) })
	for _, topic := range topics {
		p.writes = append(p.writes, p.aimAt(service.Point{API: kmsg.Produce, Topic: topic.Name}))
	}
	for _, api := range []kmsg.Key{kmsg.EndTxn, kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.ShareAcknowledge} {
		if p.sends(api) && (api != kmsg.OffsetCommit || !r.CommitsAtStop) {
			p.commits = append(p.commits, aim{Point: service.Point{API: api}, wave: p.usual})
		}
	}
	return p
}

func (p *planner) weight(topic service.Topic) int {
	if i := slices.IndexFunc(p.compared, func(c Compared) bool { return c.Name == topic.Name }); i >= 0 {
		return p.compared[i].Records
	}
	return 0
}

func (p *planner) sends(api kmsg.Key) bool { return len(p.Requests[service.Point{API: api}]) > 0 }

// count returns how many such requests a wave had.
func (p *planner) count(a aim) int {
	if len(p.ends) == 0 {
		return p.Requests[a.Point][0]
	}
	return p.Requests[a.Point][p.ends[a.wave]]
}

// aimAt takes the first wave from the usual one on that has the request.
func (p *planner) aimAt(point service.Point) aim {
	for i := range p.ends {
		if a := (aim{Point: point, wave: (p.usual + i) % len(p.ends)}); p.count(a) > 0 {
			return a
		}
	}
	return aim{Point: point, wave: p.usual}
}

func (p *planner) add(faults ...fault) {
	for _, f := range faults {
		if !slices.ContainsFunc(p.faults, func(other fault) bool { return other.summary == f.summary }) {
			p.faults = append(p.faults, f)
		}
	}
}

// plan has the likeliest finds first, since a slow service may not get to the end. It tries each kind of fault once
// before it tries any at a second request.
func (p *planner) plan() []fault {
	write, commit := p.writes[:min(len(p.writes), 1)], p.commits[:min(len(p.commits), 1)]
	others := slices.DeleteFunc(slices.Clone(p.writes), func(a aim) bool { return isOwnTopic(a.Topic) })
	for _, a := range p.writes {
		if p.topic(a).Hasty {
			p.addFailOvers(a)
		}
	}
	p.addLikeliest(write, commit)
	p.addRegistryOutages()
	for _, table := range p.tables {
		p.add(p.starve(table, p.usual))
	}
	if len(p.ends) > 0 && len(write) > 0 {
		p.add(p.terminateEarly(write[0].wave, 100*time.Millisecond))
	}
	p.addReorderings()
	for _, a := range slices.Concat(others, p.writesForTables(others), p.rareWrites()) { // each has code of its own
		p.add(p.refuse(a, 0), p.holdAndKill(a, p.hold()))
	}
	p.addLastWrites(others)
	p.addRebalances(slices.Concat(write, commit))
	p.addTimers(write)
	p.addRarer(write, p.commits)
	p.addInterruptions()
	// A write that is only late can cause nothing worse than a repeat.
	if i := slices.IndexFunc(p.writes, func(a aim) bool { return slices.Contains(p.check.Once, a.Topic) }); i >= 0 {
		p.add(p.slowDisk(p.writes[i]))
	}
	p.addLikeliest(p.writes, p.commits)
	p.addRarer(others, nil) // a stream processor's own topics are its library's work
	return p.faults
}

func (p *planner) addLikeliest(writes, commits []aim) {
	for _, a := range writes {
		p.add(p.holdAndKill(a, p.hold()), p.refuse(a, 0))
	}
	for _, a := range commits {
		p.add(p.kill(a))
	}
	if len(p.ends) > 0 {
		p.add(p.kill(aim{Point: service.Point{API: kmsg.Fetch}, wave: len(p.tables), afterApply: true}))
	}
	for _, a := range writes {
		p.add(p.kill(a.after()))
	}
	for _, a := range commits {
		p.add(p.kill(a.after()))
	}
	for _, a := range writes {
		p.add(p.terminate(a), p.hangUp(a.after()), p.kill(a))
		p.addFailOvers(a)
	}
}

func (p *planner) addFailOvers(a aim) {
	if topic := p.topic(a); topic.Replicas > 1 {
		if p.add(p.failOver(a, false)); topic.Unclean {
			p.add(p.failOver(a, true))
		}
	}
}

func (p *planner) addReorderings() {
	for _, a := range p.writes {
		if slices.Contains(p.check.Ordered, a.Topic) && !p.topic(a).Idempotent {
			p.add(p.retryLate(a))
		}
	}
}

func (p *planner) addRarer(writes, commits []aim) {
	for _, a := range writes {
		if len(p.ends) > 0 {
			p.add(p.holdOneAndKill(a), p.refuseAndKill(a))
		}
		p.add(p.hangUp(a), p.refuse(a, longRefusal), p.holdAndFeed(a))
		if n := p.count(a); n > 1 {
			p.add(p.kill(a.skipping(n/2)), p.refuse(a.skipping(n/2), 0), p.refuse(a.skipping(n-1), 0))
		}
	}
	for _, a := range commits {
		if p.add(p.hangUp(a.after()), p.terminate(a)); a.API != kmsg.OffsetCommit || p.isMember() {
			p.add(p.expire(a))
		}
		if a.API == kmsg.TxnOffsetCommit || a.API == kmsg.OffsetCommit && p.sends(kmsg.JoinGroup) {
			p.add(p.refuse(a, 0))
		}
	}
}

func (p *planner) addInterruptions() {
	if len(p.ends) == 0 {
		return
	}
	p.add(p.hangUp(aim{Point: service.Point{API: kmsg.Fetch}, wave: p.usual, afterApply: true}))
	p.add(p.interrupt(p.usual, "SIGTERM", time.Millisecond), p.interrupt(p.usual, "SIGKILL", 5*time.Millisecond),
		p.interrupt(p.usual, "SIGKILL", 50*time.Millisecond))
	if p.putsOffWrites() { // on a busy machine, it may take longer to have the records in hand
		p.add(p.terminateEarly(min(p.usual+1, len(p.ends)-1), 300*time.Millisecond))
	}
}

// addLastWrites is for topics in which a later record of its key makes up for one that was lost.
func (p *planner) addLastWrites(writes []aim) {
	for _, a := range writes {
		if !slices.ContainsFunc(p.compared, func(c Compared) bool { return c.Name == a.Topic && c.Latest && !c.Once }) {
			continue
		}
		a.wave, a.input = len(p.ends)-1, "the last inputs"
		if p.add(p.refuse(a, longRefusal), p.holdAndKill(a, p.hold())); p.topic(a).Hasty {
			p.addFailOvers(a)
		}
		a.input = "the very last input"
		p.add(p.atLastInput(p.refuse(a, 0)))
	}
}

// writesForTables finds the smaller inputs that have outputs of their own, and so are more than tables.
func (p *planner) writesForTables(writes []aim) (aims []aim) {
	for wave, table := range p.tables {
		comesOfIt := func(a aim) bool { return p.count(aim{Point: a.Point, wave: wave}) > 0 }
		if i := slices.IndexFunc(writes, comesOfIt); i >= 0 {
			aims = append(aims, aim{Point: writes[i].Point, wave: wave, input: "the input " + table})
		}
	}
	return aims
}

// rareWrites aims at a record of the rarest sorts in a topic, which a strike at its next write would hardly meet.
func (p *planner) rareWrites() (aims []aim) {
	const most = 2
	var rare [][]outputs.Want
	for _, write := range p.writes {
		sorts := outputs.Sorts(slices.DeleteFunc(slices.Clone(p.wants), func(w outputs.Want) bool {
			return w.Topic != write.Topic || w.In != "" || w.After == outputs.AtStop || w.Value == outputs.Any
		}))
		if len(sorts) > 1 {
			rare = append(rare, sorts...)
		}
	}
	slices.SortStableFunc(rare, func(a, b []outputs.Want) int { return len(a) - len(b) })
	for _, sort := range rare[:min(len(rare), most)] {
		// The last has the fewest later writes, whose flush could cover for it.
		w := slices.MaxFunc(sort, func(a, b outputs.Want) int { return a.After - b.After })
		wave, _ := slices.BinarySearch(p.ends, w.After)
		aims = append(aims, aim{Point: service.Point{API: kmsg.Produce, Topic: w.Topic},
			wave: min(wave, len(p.ends)-1), carrying: &w})
	}
	return aims
}

func (p *planner) topic(a aim) service.Topic {
	return p.Written[slices.IndexFunc(p.Written, func(t service.Topic) bool { return t.Name == a.Topic })]
}

// isMember reports whether a group shares out the input. Otherwise two instances would both do all the work.
func (p *planner) isMember() bool {
	return len(p.ends) > 0 && (p.sends(kmsg.JoinGroup) || p.sends(kmsg.ConsumerGroupHeartbeat) ||
		p.sends(kmsg.ShareGroupHeartbeat) || p.sends(kmsg.StreamsGroupHeartbeat))
}

func (p *planner) addRebalances(aims []aim) {
	if !p.isMember() {
		return
	}
	if len(p.writes) == 0 { // its work follows a Fetch at once
		aims = append(aims, aim{Point: service.Point{API: kmsg.Fetch}, wave: p.usual, afterApply: true})
	}
	for _, a := range aims {
		p.add(p.freeze(a))
	}
	p.add(p.join(aims[0]), p.joinAndLeave(p.usual))
}

func (p *planner) addTimers(writes []aim) {
	for _, a := range writes {
		if p.hold() < longHold {
			p.add(p.holdAndKill(a, longHold))
		}
	}
	effects := slices.ContainsFunc(p.compared, func(c Compared) bool { return c.Name == outputs.Effects })
	if effects && p.commitsByTimer() && p.sends(kmsg.OffsetCommit) {
		p.add(p.doze(len(p.tables), 20*time.Millisecond), p.doze(len(p.tables), 250*time.Millisecond))
	}
	if p.commitsByTimer() && !p.CommitsAtStop && p.sends(kmsg.OffsetCommit) {
		p.add(p.outrun(len(p.tables), 50*time.Millisecond), p.outrun(len(p.tables), 300*time.Millisecond))
	}
}

// combination draws two or three faults for the nth trial.
func (p *planner) combination(nth int) []fault {
	dice := rand.New(rand.NewPCG(0, uint64(nth)))
	faults := make([]fault, 2+dice.IntN(2))
	for i := range faults {
		faults[i] = p.draw(dice)
	}
	return faults
}

// draw returns a fault that is moved to a wave and a request of its own.
func (p *planner) draw(dice *rand.Rand) fault {
	between := func(least, most int) int { return least + dice.IntN(max(most-least, 0)+1) }
	aims := slices.Concat(p.writes, p.commits)
	if len(p.ends) > 0 {
		aims = append(aims, aim{Point: service.Point{API: kmsg.Fetch}, afterApply: true})
	}
	a := chaos.Pick(dice, aims...)
	a.wave = between(len(p.tables), min(p.usual+1, len(p.ends)-1))
	a.skip = between(0, p.count(a)-1)
	choices := []fault{p.kill(a), p.kill(a.after()), p.terminate(a), p.hangUp(a), p.hangUp(a.after())}
	if a.API == kmsg.Produce {
		choices = append(choices, p.holdAndKill(a, p.hold()), p.refuse(a, 0), p.holdAndFeed(a))
		if p.topic(a).Replicas > 1 {
			choices = append(choices, p.failOver(a, false))
		}
	}
	if len(p.ends) > 0 {
		// Short delays are the likelier, as a quick service is done with a wave within milliseconds.
		delay := time.Duration(between(1, chaos.Pick(dice, 5, 30, 200))) * time.Millisecond
		choices = append(choices, p.interrupt(a.wave, chaos.Pick(dice, "SIGKILL", "SIGTERM"), delay))
	}
	if p.isMember() {
		choices = append(choices, p.freeze(a), p.join(a), p.joinAndLeave(a.wave))
	}
	return chaos.Pick(dice, choices...)
}
