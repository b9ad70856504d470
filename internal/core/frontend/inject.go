package frontend

import (
	"math/rand/v2"
	"slices"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

// Injector holds the injected faults that are in force.
type Injector struct {
	Env *node.Environment
	// Metadata is the controller's. A fault is no part of a broker, and knows a topic's id even if the broker does not.
	Metadata func() *metadata.Image
	active   []*injection // oldest first
	byAPI    map[*API]*aimIndex
	// spent are those of active that have used up their count.
	spent []*injection
	added int
}

// injection is a faults.Inject in force.
//
// Invariant: it lasts until its count is used up and nothing waits for it, so that what it holds can still be healed.
type injection struct {
	faults.Inject
	injector *Injector
	// number orders faults by age, from 1.
	number int
	fault  *effects.Fault
	api    *API
	code   int16
	target target
	random *rand.Rand
	holds  []*hold
}

// Add checks a fault whose Spec is a faults.Inject, and has it act on requests until it ends.
func (j *Injector) Add(apis *Table, f *effects.Fault, c effects.Cluster, random *rand.Rand) error {
	in, err := apis.newInjection(f.Spec.(faults.Inject))
	if err == nil {
		err = in.checkAgainst(c)
	}
	if err != nil {
		return err
	}
	j.added++
	in.injector, in.number, in.fault, in.random = j, j.added, f, random
	j.active = append(j.active, in)
	j.indexOf(in.api).add(in)
	f.OnEnd(func() {
		j.active, j.spent = without(j.active, in), without(j.spent, in)
		j.indexOf(in.api).remove(in)
		in.endHolds()
	})
	return nil
}

func without(list []*injection, in *injection) []*injection {
	return slices.DeleteFunc(list, func(other *injection) bool { return other == in })
}

// hit is what a fault has yet to do to the reply of a request that it has hit.
type hit struct {
	*injection
	refusal *Refusal
	hold    *hold
}

// injectionStage gives a request to each injected fault in turn, oldest first, and its reply to those that hit it,
// in reverse.
type injectionStage struct{}

func (injectionStage) request(r *Request) {
	j := &r.Conn.frontend.Injector
	for _, in := range slices.Clone(j.spent) { // what one holds may have gone meanwhile
		in.endIfSpent()
	}
	j.passThrough(r, 1, j.added)
}

// passThrough gives the request to the first fault that hits it, of those with some numbers. The others, and in the end
// the next stage, get it if that fault lets it go on.
func (j *Injector) passThrough(r *Request, first, last int) {
	if first > last {
		r.passOn()
		return
	}
	for _, in := range j.byAPI[r.api].aimedAt(r) {
		if in.number < first || in.number > last || !in.hits(r) {
			continue
		}
		if in.fault.Hit(); in.spent() {
			j.spent = append(j.spent, in)
		}
		r.Conn.Proc.Remark("gets %s from %q, hit by: %s", in.api.Key.Name(), r.ClientID, in.fault.Text)
		in.affect(r, func() { j.passThrough(r, in.number+1, last) })
		in.endIfSpent()
		return
	}
	r.passOn()
}

func (in *injection) spent() bool { return in.Count > 0 && in.fault.Hits() >= in.Count }

// hits decides about a request that the index has found the fault for.
func (in *injection) hits(r *Request) bool {
	return !in.spent() &&
		(!in.target.topicsOnly || slices.ContainsFunc(r.subjects(in.injector.topicNames(r)), in.target.covers)) &&
		(in.Chance == 0 || in.random.Float64() < in.Chance)
}

func (j *Injector) topicNames(r *Request) protocol.TopicNames { return r.topicNames(j.Metadata()) }

func (in *injection) affect(r *Request, proceed func()) {
	switch {
	case in.Error != "":
		in.refuse(r, proceed)
	case in.DropRequest:
		r.Conn.HangUp()
	case in.DropResponse:
		r.hits = append(r.hits, hit{injection: in})
		proceed()
	case in.Throttle > 0 || in.AfterApply:
		r.hits = append(r.hits, hit{injection: in, hold: in.newHold(r)})
		proceed()
	default:
		in.start(in.newHold(r), proceed)
	}
}

// refuse answers with the error where the fault aims, and has the rest of the request served.
func (in *injection) refuse(r *Request, proceed func()) {
	err := code.Errorf(in.code, "this error was injected into ksim")
	f := &Refusal{
		Verdict: in.target.refusing(err), TopicName: in.injector.topicNames(r),
		AfterApply: in.AfterApply, EndsWait: !in.AfterApply,
	}
	if r.api.Refusals.Subjects == nil && !r.reader(f.TopicName).Stamp(r.api.Shape.Mirror(r.Body), f.Verdict) {
		f.Verdict = target{}.refusing(err) // the response has no result of its own for what is aimed at
	}
	if !slices.ContainsFunc(r.subjects(f.TopicName), f.Serves) {
		proceed = r.passOn // a later fault would spend a hit on what the client never sees
	}
	r.hits = append(r.hits, hit{injection: in, refusal: f})
	if f.withhold(r) {
		proceed()
	}
}

func (injectionStage) reply(r *Request) {
	last := len(r.hits) - 1
	if last < 0 {
		r.passBack()
		return
	}
	h := r.hits[last]
	switch r.hits = r.hits[:last]; {
	case h.refusal != nil:
		if h.refusal.report(r) {
			r.showReply()
		}
	case h.DropResponse:
		r.Conn.HangUp()
	case !slices.Contains(h.holds, h.hold): // it was let go before there was a reply to hold
		r.showReply()
	case h.Throttle > 0:
		h.throttle(h.hold)
	default:
		h.start(h.hold, r.showReply)
	}
}

// target is the subjects that a fault aims at.
type target struct {
	group, topic string
	partitions   []int32
	topicsOnly   bool
}

func (t target) covers(s protocol.Subject) bool {
	return (t.group == "" || t.group == s.Group) && (t.topic == "" || t.topic == s.Topic) &&
		(len(t.partitions) == 0 || slices.Contains(t.partitions, s.Partition)) && (s.InTopic || !t.topicsOnly)
}

func (t target) refusing(err *code.Error) protocol.Verdict {
	return func(_ protocol.Entry, s protocol.Subject) *code.Error {
		if t.covers(s) {
			return err
		}
		return nil
	}
}
