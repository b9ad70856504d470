package core

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/trace"
)

// injection is a faults.Inject in force.
type injection struct {
	faults.Inject
	cluster *Cluster
	fault   *Fault
	key     kmsg.Key
	code    int16
	target  target
	random  *rand.Rand
	// detentions keep the fault in force after its count is used up, so that it can still be healed.
	detentions []*detention
}

// detention is a request, a reply or a muted connection that a fault keeps waiting.
type detention struct {
	request *Request
	// resume is nil as long as the request has yet to be answered.
	resume func()
	timer  *clock.Timer
}

// passThrough gives the request to the first of the faults that hits it. The others, and in the end
// its handler, get it if that fault lets it go on.
func (r *Request) passThrough(remaining []*Fault) {
	for i, f := range remaining {
		in := f.injection
		if in == nil || f.ended {
			continue
		}
		hit := in.hits(r)
		if hit {
			f.hits++
			in.cluster.Record(trace.Event{Kind: trace.Notice, Broker: r.conn.proc.id, Note: fmt.Sprintf("gets %s from %q, hit by: %s", in.key.Name(), r.ClientID, f.Text)})
			in.affect(r, func() { r.passThrough(remaining[i+1:]) })
		}
		in.endIfSpent()
		if hit {
			return
		}
	}
	r.handle()
}

func (in *injection) spent() bool { return in.Count > 0 && in.fault.hits >= in.Count }

func (in *injection) hits(r *Request) bool {
	return r.Body.Key() == in.key.Int16() && !in.spent() &&
		(len(in.Brokers) == 0 || slices.Contains(in.Brokers, r.conn.proc.id)) &&
		(in.Client == "" || in.Client == r.ClientID) &&
		(in.target.everything() || slices.ContainsFunc(r.subjects(), in.target.covers)) &&
		(in.Chance == 0 || in.random.Float64() < in.Chance)
}

func (in *injection) affect(r *Request, proceed func()) {
	switch {
	case in.Error != "":
		in.refuse(r, proceed)
	case in.DropRequest:
		r.conn.hangUp()
	case in.DropResponse:
		r.detours = append(r.detours, r.conn.hangUp)
		proceed()
	case in.Throttle > 0:
		in.awaitReply(r, in.throttle)
		proceed()
	case in.AfterApply:
		in.awaitReply(r, func(d *detention) { in.start(d, r.sendReply) })
		proceed()
	default:
		in.start(in.detain(r), proceed)
	}
}

func (in *injection) detain(r *Request) *detention {
	d := &detention{request: r}
	in.detentions = append(in.detentions, d)
	return d
}

// awaitReply calls then when the request is answered, unless it was released before.
func (in *injection) awaitReply(r *Request, then func(*detention)) {
	d := in.detain(r)
	r.detours = append(r.detours, func() {
		if slices.Contains(in.detentions, d) {
			then(d)
		} else {
			r.sendReply()
		}
	})
}

func (in *injection) start(d *detention, resume func()) {
	d.resume = resume
	if in.Hold {
		return
	}
	d.timer = in.cluster.queue.After(nil, max(in.Delay, in.Throttle), func() {
		in.detentions = slices.DeleteFunc(in.detentions, func(other *detention) bool { return other == d })
		d.end()
		in.endIfSpent()
	})
}

func (d *detention) end() {
	d.timer.Stop()
	if d.resume != nil {
		d.request.conn.proc.post(d.resume)
	}
}

// throttle follows KIP-219: a client that knows to hold back is told at once, and an older one late.
func (in *injection) throttle(d *detention) {
	r, conn := d.request, d.request.conn
	if body := r.reply.Body; body != nil {
		r.emptyFetch()
		body.(kmsg.SetThrottleResponse).SetThrottle(int32(min(in.Throttle.Milliseconds(), math.MaxInt32)))
		if _, holdsBack := body.(kmsg.ThrottleResponse).Throttle(); !holdsBack {
			in.start(d, r.sendReply)
			return
		}
	}
	r.sendReply()
	if conn.current != nil || conn.closed {
		in.start(d, func() {}) // another fault has kept or dropped the reply
		return
	}
	// A request without a body takes the connection's turn, so that real ones queue behind it.
	d.request = &Request{conn: conn}
	conn.current = d.request
	in.start(d, func() {
		conn.current = nil
		conn.beginNext()
	})
}

// releaseAll does nothing on a nil injection.
func (in *injection) releaseAll() {
	if in == nil {
		return
	}
	for _, d := range in.detentions {
		d.end()
	}
	in.detentions = nil
}

func (in *injection) endIfSpent() {
	if !in.spent() || in.fault.ended {
		return
	}
	waits := func(d *detention) bool {
		conn := d.request.conn
		return !conn.proc.scope.Ended() && (d.resume != nil || conn.current == d.request)
	}
	if !slices.ContainsFunc(in.detentions, waits) {
		in.cluster.endFaults(func(f *Fault) bool { return f == in.fault })
	}
}

// Release lets the requests that a fault holds go on, or with nil those of all faults. A fault that
// has not used up its count goes on holding later ones.
func (c *Cluster) Release(only *Fault) error {
	holds := func(f *Fault) bool { return f.injection != nil && f.injection.Hold }
	if only != nil && !holds(only) {
		return fmt.Errorf("only a fault with hold can be released; heal ends this one: %s", only.Text)
	}
	for _, f := range c.Faults() {
		if holds(f) && (only == nil || f == only) {
			f.injection.releaseAll()
			f.injection.endIfSpent()
		}
	}
	c.Run()
	return nil
}

func (c *Cluster) detainedRequests() (requests []*Request) {
	for _, f := range c.faults {
		if f.injection == nil {
			continue
		}
		for _, d := range f.injection.detentions {
			if d.resume != nil && d.request.Body != nil {
				requests = append(requests, d.request)
			}
		}
	}
	return requests
}

// target is the subjects that a fault aims at.
type target struct {
	group, topic string
	partitions   []int32
	topicsOnly   bool
}

func (t target) everything() bool { return t.covers(subject{partition: noPartition}) }

func (t target) covers(s subject) bool {
	return (t.group == "" || t.group == s.group) && (t.topic == "" || t.topic == s.topic) &&
		(len(t.partitions) == 0 || slices.Contains(t.partitions, s.partition)) && (s.inTopic || !t.topicsOnly)
}

func (t target) refusing(err *code.Error) verdict {
	return func(_ entry, s subject) *code.Error {
		if t.covers(s) {
			return err
		}
		return nil
	}
}

// emptyFetch turns the reply to a Fetch into the one that a throttled client gets. It lists no partition,
// and opens no session.
func (r *Request) emptyFetch() {
	resp, isFetch := r.reply.Body.(*kmsg.FetchResponse)
	if !isFetch {
		return
	}
	resp.Topics, resp.Brokers, r.reply.Records = nil, nil, nil
	if r.Body.(*kmsg.FetchRequest).SessionEpoch == 0 {
		delete(r.conn.proc.fetchSessions, resp.SessionID)
		resp.SessionID = 0
	}
	r.reportAgain(func(entry, subject) *code.Error { return &code.Error{} }, resp.SessionID)
}
