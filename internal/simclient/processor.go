package simclient

import (
	"fmt"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/trace"
)

// restartPause is how long a processor takes to come back.
const restartPause = time.Second

// ProcessorSettings are those of an application that copies one topic to another.
type ProcessorSettings struct {
	Consumer ConsumerSettings
	// Producer has a transactional id for exactly-once, or none for at-least-once.
	Producer ProducerSettings
	Output   string
	// Records is the most that one round takes, and Interval how long it stays open after its writes.
	Records  int
	Interval time.Duration
	// Every so many rounds that are ready to commit are aborted, or end in a crash. 0 is never.
	AbortEvery, CrashEvery int
	// Stays keeps it running at the end of the input. Otherwise it gives up after Patience without a commit.
	Stays    bool
	Patience time.Duration
}

// Progress is what a processor has done, over all its restarts.
type Progress struct {
	// Fetched counts records each time that they are polled, and Handled those of the rounds it knows to be committed.
	Fetched, Handled          int
	Commits, Aborts, Restarts int
	Done                      bool
	// Error is what made it give up.
	Error int16
}

// Processor reads, writes and commits in rounds, each of which is one transaction if it has a
// transactional id. A round that fails is aborted and read again. If it cannot tell how one ended, or
// is fenced, it restarts with new clients, and so learns from the group's stable offsets where it is.
type Processor struct {
	Progress
	cluster  Cluster
	settings ProcessorSettings
	intents  *Intents

	// life is nil between a restart's end of one and start of the next.
	life           *life
	revival, limit *clock.Timer
	stopping       bool
	// ready counts the rounds that got as far as their commit.
	ready    int
	obstacle int16
}

// NewProcessor starts a processor.
func NewProcessor(cluster Cluster, settings ProcessorSettings, intents *Intents) *Processor {
	p := &Processor{cluster: cluster, settings: settings, intents: intents}
	p.revival, p.limit = cluster.Queue().NewTimer(nil, p.begin), cluster.Queue().NewTimer(nil, p.giveUp)
	p.progressed()
	p.begin()
	return p
}

// Close lets the round that is under way end, and leaves the group.
func (p *Processor) Close() {
	if p.Done || p.stopping {
		return
	}
	p.stopping = true
	if l := p.life; l == nil || l.consumer == nil {
		p.Crash()
	} else {
		p.limit.Reset(p.settings.Patience)
		l.consumer.wake()
	}
}

// Crash ends it at once, leaving its transaction open and its member in the group.
func (p *Processor) Crash() {
	p.revival.Stop()
	p.limit.Stop()
	if p.Done = true; p.life != nil {
		p.life.end(true)
	}
}

func (p *Processor) progressed() {
	if p.obstacle = code.None; !p.settings.Stays {
		p.limit.Reset(p.settings.Patience)
	}
}

func (p *Processor) giveUp() {
	if l := p.life; p.obstacle == code.None && l != nil && l.consumer != nil {
		p.obstacle = l.consumer.Obstacle()
	}
	if p.obstacle == code.None {
		p.obstacle = code.RequestTimedOut
	}
	p.fail(p.obstacle)
}

func (p *Processor) fail(refusal int16) {
	p.Error = refusal
	p.note(0, "gives up after %s", code.Name(refusal))
	p.Crash()
}

func (p *Processor) restart(crash bool) {
	p.life.end(crash)
	if p.stopping {
		p.Crash()
		return
	}
	p.Restarts++
	p.revival.Reset(restartPause)
}

func (p *Processor) transactional() bool { return p.settings.Producer.Transaction.ID != "" }

func (p *Processor) note(committed int, format string, args ...any) {
	p.cluster.Record(trace.Event{Kind: trace.Client, Topic: p.settings.Producer.ClientID, Offset: int64(committed),
		Note: fmt.Sprintf(format, args...)})
}

// life is a processor from one start to the next, and the application around its consumer.
type life struct {
	*Processor
	producer *Producer
	consumer *Consumer // nil until earlier transactions of its id have ended
	round    *round
	rest     backoff
	over     bool
}

func (p *Processor) begin() {
	l := &life{Processor: p, producer: NewProducer(p.cluster, p.settings.Producer)}
	if p.life = l; !p.transactional() {
		l.initialized(code.None)
		return
	}
	l.producer.InitTransactions(l.then(l.initialized))
}

// then makes a callback that runs outside the client that calls it, which it may therefore close.
func (l *life) then(next func(refusal int16)) func(int16) {
	return func(refusal int16) { l.after(0, func() { next(refusal) }) }
}

func (l *life) after(d time.Duration, next func()) {
	l.cluster.Queue().After(nil, d, func() {
		if !l.over {
			next()
		}
	})
}

func (l *life) initialized(refusal int16) {
	switch {
	case refusal == code.None:
		l.consumer = NewConsumer(l.cluster, l.settings.Consumer, l)
	case retriable(refusal) || refusal == code.ProducerFenced:
		l.startOver(refusal)
	default:
		l.fail(refusal)
	}
}

func (l *life) startOver(refusal int16) {
	l.obstacle = refusal
	l.note(0, "restarts after %s", code.Name(refusal))
	l.restart(false)
}

func (l *life) end(crash bool) {
	l.over, l.life = true, nil
	l.producer.Close()
	switch {
	case l.consumer == nil:
	case crash:
		l.consumer.Crash()
	default:
		l.consumer.Close()
	}
}

// Turn implements Application.
func (l *life) Turn() (busy bool) {
	switch c := l.consumer; {
	case l.round != nil:
	case c.Fatal() != code.None:
		l.after(0, func() { l.fail(c.Fatal()) })
	case l.stopping || !l.settings.Stays && c.CaughtUp():
		l.limit.Stop()
		c.Close()
	case c.group.phase == stable && c.reached(l.rest.until):
		l.poll()
	}
	return l.round != nil
}

// Closed implements Application.
func (l *life) Closed() {
	if !l.over {
		l.Crash()
	}
}
