package check

import (
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// fault is one blow to the service.
type fault struct {
	summary string
	wave    int
	// write adds its steps, which feed its wave.
	write func(*draft)
	// waits is roughly how long its trial waits for the service's own timers, which ksim cannot skip.
	waits time.Duration
	// racesFlush says that its SIGTERM is meant to come while the service has yet to flush its writes.
	racesFlush bool
}

// cameLate reports whether a run passed only after the service had won that race. The run may be nil.
func (f fault) cameLate(run *script.Result) bool {
	return f.racesFlush && run != nil && run.Verdict == script.Passed && run.Service.HeldAtSIGTERM
}

// discoveryTime is about how long a client takes to learn of a rebalance or of a new leader.
const discoveryTime = 3 * time.Second

func newFault(summary string, wave int, write func(*draft)) fault {
	return fault{summary: summary, wave: wave, write: write}
}

func (f fault) waiting(more time.Duration) fault {
	f.waits += more
	return f
}

func summarize(faults []fault) string {
	var summaries []string
	for _, f := range faults {
		summaries = append(summaries, f.summary)
	}
	return strings.Join(summaries, "; then ")
}

// aim is a request to strike at.
type aim struct {
	service.Point
	wave, skip         int
	afterApply, single bool
	// carrying, if set, is a record that the Produce must have.
	carrying *outputs.Want
	// input, if set, names its wave, which is not the usual one.
	input string
}

func (a aim) after() aim { a.afterApply = true; return a }

func (a aim) skipping(skip int) aim { a.skip = skip; return a }

func (a aim) String() string {
	name := a.API.Name()
	if a.Topic != "" {
		name += " to " + a.Topic
	}
	switch {
	case a.carrying != nil && a.carrying.Value == "":
		return "a " + name + " with a tombstone"
	case a.carrying != nil:
		return fmt.Sprintf("the %s with %v", name, a.carrying)
	case a.input != "":
		return fmt.Sprintf("the first %s for %s", name, a.input)
	case a.skip > 0:
		return "a later " + name
	case a.wave == 0:
		return "the first " + name
	case strings.ContainsRune("AEIOU", rune(name[0])):
		return "an " + name
	}
	return "a " + name
}

func (a aim) moment() string {
	if a.afterApply {
		return fmt.Sprintf("after %v takes effect", a)
	}
	return fmt.Sprintf("before %v takes effect", a)
}

func (a aim) catchLine() string {
	tokens := []grammar.Token{grammar.Word(a.API.Name())}
	if a.Topic != "" {
		tokens = append(tokens, grammar.Option("topic", a.Topic))
	}
	if a.carrying != nil {
		tokens = append(tokens, grammar.Option("value", a.carrying.Value))
	}
	if a.afterApply {
		tokens = append(tokens, grammar.Word("after-apply"))
	}
	if a.single {
		tokens = append(tokens, grammar.Word("single"))
	}
	if a.skip > 0 {
		tokens = append(tokens, grammar.Option("skip", a.skip))
	}
	return grammar.Print("catch", tokens...)
}

// at makes a fault of what to do once a request is caught.
func (r *reference) at(a aim, summary string, then func(*draft)) fault {
	var waits time.Duration
	if a.API != kmsg.Produce && a.API != kmsg.Fetch {
		waits = r.CommitDelay
	}
	return newFault(summary, a.wave, func(d *draft) {
		d.add("%s", a.catchLine())
		if d.feed(); r.check.Reported {
			d.add("start-service")
		}
		d.add("run-until caught")
		then(d)
	}).waiting(waits)
}

// atLastInput leaves a fault of the last wave only the last input, so that no later write can make up for it.
func (r *reference) atLastInput(f fault) fault {
	write := f.write
	f.write = func(d *draft) {
		if size := d.waves[0]; size > 1 {
			d.waves = []int{size - 1, 1}
			d.feed()
			d.add("run-until %s within=%v", r.pace(), spell(r.startUpWait()+r.CommitDelay))
		}
		write(d)
	}
	return f
}

func restart(d *draft) {
	d.add("kill-service")
	d.add("start-service")
}

func (r *reference) kill(a aim) fault { return r.at(a, "SIGKILL "+a.moment(), restart) }

func (r *reference) holdAndKill(a aim, hold time.Duration) fault {
	return r.at(a, fmt.Sprintf("%v is held for up to %v while other requests go on, then SIGKILL", a, hold),
		func(d *draft) {
			d.add("run-until overtaken within=%v", hold)
			restart(d)
		}).waiting(hold)
}

// holdOneAndKill lets workers finish out of order.
func (r *reference) holdOneAndKill(a aim) fault {
	a.single = true
	return r.at(a, fmt.Sprintf("%v is held for up to %v while later ones go on, then SIGKILL", a, r.hold()),
		func(d *draft) {
			d.feed()
			d.add("run-until overtaken within=%v", r.hold())
			restart(d)
		}).waiting(r.hold())
}

// refuseAndKill strikes while a record waits for its retry in memory.
func (r *reference) refuseAndKill(a aim) fault {
	return r.at(a, fmt.Sprintf("%v is refused with %s, then SIGKILL", a, refusals[a.API]), func(d *draft) {
		d.add("refuse %s", refusals[a.API])
		d.add("run-until overtaken within=%v", r.hold())
		restart(d)
	}).waiting(r.hold())
}

// retryLate has the client repeat a write after those that it has sent behind it.
func (r *reference) retryLate(a aim) fault {
	const passing = "NOT_ENOUGH_REPLICAS"
	a.single = true
	return r.at(a, fmt.Sprintf("%v is refused with %s once more input has come", a, passing), func(d *draft) {
		d.feed()
		d.add("sleep %v", spell(r.timing().latency))
		d.add("refuse %s", passing)
	})
}

// holdAndFeed lets later records overtake a request, which then fails.
func (r *reference) holdAndFeed(a aim) fault {
	return r.at(a, fmt.Sprintf("%v is held while more input comes, then its connection closes", a), func(d *draft) {
		d.feed()
		d.add("run-until overtaken within=%v", spell(r.timing().latency))
		d.add("hang-up")
	})
}

func (r *reference) terminate(a aim) fault {
	return r.at(a, fmt.Sprintf("SIGTERM while %v is unanswered", a), func(d *draft) {
		d.add("terminate-service")
		d.add("run-until stopped within=%v", r.shutdownWait())
		d.add("let-go")
		d.add("start-service")
	}).waiting(r.shutdownWait())
}

// terminateEarly comes while the records are in hand and their writes have yet to leave. Those are then held, so
// that a slow shutdown does not save them by luck.
func (r *reference) terminateEarly(wave int, delay time.Duration) fault {
	summary := fmt.Sprintf("SIGTERM %v after a Fetch has brought records, while writes go unanswered", delay)
	f := newFault(summary, wave, func(d *draft) {
		d.add("catch Produce")
		d.feed()
		d.add("run-until fetched within=%v", spell(r.timing().latency))
		d.add("sleep %v", delay)
		d.add("terminate-service")
		d.add("run-until stopped within=%v", r.shutdownWait())
		d.add("let-go")
		d.add("start-service")
	}).waiting(r.shutdownWait())
	f.racesFlush = r.putsOffWrites()
	return f
}

// interrupt strikes between requests, in the middle of the work on a wave.
func (r *reference) interrupt(wave int, signal string, delay time.Duration) fault {
	verb := map[string]string{"SIGKILL": "kill-service", "SIGTERM": "terminate-service"}[signal]
	a := aim{Point: service.Point{API: kmsg.Fetch}, wave: wave, afterApply: true}
	return r.at(a, fmt.Sprintf("%s %v after a Fetch has brought records", signal, delay), func(d *draft) {
		d.add("let-go")
		d.add("sleep %v", delay)
		d.add("%s", verb)
		d.add("start-service")
	})
}

// refusals are errors that a healthy cluster can give, and that no client hides by a retry.
var refusals = map[kmsg.Key]string{
	kmsg.Produce: "TOPIC_AUTHORIZATION_FAILED", kmsg.OffsetCommit: "REBALANCE_IN_PROGRESS",
	kmsg.TxnOffsetCommit: "ILLEGAL_GENERATION",
}

func (r *reference) refuse(a aim, lasting time.Duration) fault {
	summary, step := fmt.Sprintf("%v is refused with %s", a, refusals[a.API]), "refuse "+refusals[a.API]
	if lasting > 0 {
		summary, step = fmt.Sprintf("%s, as are all like it for %v", summary, lasting),
			fmt.Sprintf("%s for=%v", step, lasting)
	}
	return r.at(a, summary, func(d *draft) { d.add("%s", step) }).waiting(lasting)
}

// expire has the broker refuse a request for a reason that is true.
func (r *reference) expire(a aim) fault {
	summary, step := fmt.Sprintf("the session times out just %s", a.moment()), "evict-service"
	if a.API != kmsg.OffsetCommit && a.API != kmsg.ShareAcknowledge {
		summary, step = fmt.Sprintf("the transaction times out just %s", a.moment()), "expire-txn all"
	}
	return r.at(a, summary, func(d *draft) {
		d.add("%s", step)
		d.add("let-go")
	})
}

func (r *reference) hangUp(a aim) fault {
	return r.at(a, fmt.Sprintf("the connection closes %s, without an answer", a.moment()),
		func(d *draft) { d.add("hang-up") })
}

// failOver kills a leader that alone has a write. With lagging, its followers have left the ISR before.
func (r *reference) failOver(a aim, lagging bool) fault {
	summary := fmt.Sprintf("the leader dies after %v, while its followers are stalled", a)
	if lagging {
		summary += " and out of sync"
	}
	return r.at(a, summary, func(d *draft) {
		d.add("%s", grammar.Print("stall", grammar.Word("all"), grammar.Option("topic", a.Topic)))
		if d.add("let-go"); lagging {
			d.add("sleep 100ms")
			d.add("advance 1m")
		}
		d.add("sleep %v", spell(r.timing().latency))
		d.add("kill service:caught for=20s")
		d.add("unstall all")
		d.add("settle")
	}).waiting(discoveryTime)
}

// slowDisk has a write succeed only after many a service has given up on it.
func (r *reference) slowDisk(a aim) fault {
	return r.at(a, fmt.Sprintf("%v takes %v on a slow disk, and then succeeds", a, longHold), func(d *draft) {
		d.add("slow-disk service:caught %v for=%v", longHold, longHold)
		d.add("let-go")
		d.add("sleep %v", longHold)
	}).waiting(longHold)
}

// join has a second instance take partitions away from one that is in the middle of its work.
func (r *reference) join(a aim) fault {
	return r.at(a, fmt.Sprintf("a second instance joins while %v is unanswered", a), func(d *draft) {
		d.add("start-service 2")
		d.add("run-until connected 2 within=%v", spell(r.startUpWait()))
		d.add("run-until ready 2 within=4s")
		d.feed()
		d.add("run-until idle within=%v", r.shortHold())
		d.add("let-go")
		d.add("run-until ready 2 within=4s")
		d.add("sleep %v", spell(r.timing().latency))
	}).waiting(2 * discoveryTime)
}

// joinAndLeave rebalances twice between waves.
func (r *reference) joinAndLeave(wave int) fault {
	return newFault("a second instance joins, and later gets SIGTERM", wave, func(d *draft) {
		d.feed()
		d.add("start-service 2")
		d.add("run-until ready 2 within=%v", spell(r.startUpWait()))
		d.feed()
		d.add("run-until idle within=%v", r.shortHold())
		d.add("terminate-service 2")
	}).waiting(2 * discoveryTime)
}

func (r *reference) freeze(a aim) fault {
	return r.at(a, fmt.Sprintf("the instance is frozen %s, evicted, and thawed once a second one has taken over",
		a.moment()), func(d *draft) {
		d.add("freeze-service 1")
		d.add("evict-service 1")
		d.add("start-service 2")
		d.add("run-until ready 2 within=%v", spell(r.startUpWait()))
		d.feed()
		d.add("run-until committed within=%v", spell(min(r.hold(), 6*time.Second)+r.StartUp))
		d.add("thaw-service 1")
		d.add("let-go")
		d.add("run-until ready 1 within=4s")
		d.add("sleep %v", spell(r.timing().latency))
	}).waiting(discoveryTime + r.CommitDelay)
}

// starve restarts the service with a backlog, and keeps it waiting for an input that it may need for that.
func (r *reference) starve(topic string, wave int) fault {
	a := aim{Point: service.Point{API: kmsg.Fetch, Topic: topic}, afterApply: true}
	summary := fmt.Sprintf("SIGKILL, and after the restart the records of %s come later than the other input", topic)
	return newFault(summary, wave, func(d *draft) {
		d.add("kill-service")
		d.add("%s", a.catchLine())
		d.feed()
		d.add("start-service")
		d.add("run-until ready within=%v", spell(r.startUpWait()))
		d.add("run-until committed within=%v", r.shortHold())
		d.add("let-go")
	}).waiting(r.shortHold())
}

// outrun feeds all just before the commit timer fires, so that the commit finds the work under way.
func (r *reference) outrun(wave int, lead time.Duration) fault {
	a := aim{Point: service.Point{API: kmsg.OffsetCommit}, afterApply: true}
	return newFault(fmt.Sprintf("all input comes about %v before the commit timer fires, then SIGKILL %s", lead,
		a.moment()), wave, func(d *draft) {
		d.add("sleep %v", spell(max(r.FirstCommit-lead, 0)))
		d.add("%s", a.catchLine())
		d.add("feed")
		d.waves = nil
		d.add("run-until caught")
		restart(d)
	}).waiting(r.FirstCommit)
}

// doze brings the commit timer into the middle of the work, where the work has no request to hold.
func (r *reference) doze(wave int, delay time.Duration) fault {
	fetch := aim{Point: service.Point{API: kmsg.Fetch}, afterApply: true}
	commit := aim{Point: service.Point{API: kmsg.OffsetCommit}, afterApply: true}
	summary := fmt.Sprintf("frozen %v after a Fetch until its commit timer is due, then SIGKILL %s", delay,
		commit.moment())
	return newFault(summary, wave, func(d *draft) {
		d.add("%s", fetch.catchLine())
		d.add("feed")
		d.waves = nil
		d.add("run-until caught")
		d.add("%s", commit.catchLine())
		d.add("sleep %v", delay)
		d.add("freeze-service")
		d.add("sleep %v", min(r.hold(), longHold))
		d.add("thaw-service")
		d.add("run-until caught")
		restart(d)
	}).waiting(min(r.hold(), longHold))
}
