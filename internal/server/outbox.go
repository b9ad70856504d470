package server

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

// How far a connection is read ahead of its replies. It stands for the socket buffers in which a
// real client's requests would wait.
const (
	maxUnansweredBytes = 8 << 20
	maxAwaitedReplies  = 256
	requestOverhead    = 512 // bytes that each request is counted for, beyond its frame
	// queryWeight is how many replies one counts for unless it is to a write, as it can be far larger than its request.
	queryWeight = 32
)

// pendingReply is the place of a request whose reply has yet to be written.
type pendingReply struct {
	header
	// silent is acks=0: the reply only says that the broker is done with the request.
	silent         bool
	write          bool
	reply          core.Reply
	ready, written bool
	// unseen says that no tap or hook has had the request, which they might keep.
	unseen bool
	// handed says that the request has left the reader. repeatable is its body, if another cluster could serve it.
	handed     bool
	repeatable kmsg.Request
}

// replyWriter reports whether it could write. It may keep a reply back until push.
type replyWriter interface {
	writeReply(header, core.Reply) bool
	push() bool
}

// outbox writes a connection's replies in the order of its requests. Whichever goroutine calls flush
// does the writing, so a reply that comes at once needs no second goroutine.
type outbox struct {
	writer replyWriter

	mu             sync.Mutex
	changed        sync.Cond
	queue          []*pendingReply
	spare          []*writeRoom
	bytes, awaited int
	flushing       bool
	// freed, if the reader waits for room, is closed at the next change.
	freed chan struct{}
	// ended says that no more replies will come. failed says that a write did.
	ended, failed bool
}

func (o *outbox) init(writer replyWriter) { o.writer, o.changed.L = writer, &o.mu }

func (o *outbox) add(p *pendingReply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, p)
	o.count(p, 1)
}

func (o *outbox) count(p *pendingReply, sign int) {
	o.bytes += sign * (p.size + requestOverhead)
	switch {
	case !p.write:
		o.awaited += sign * queryWeight
	case !p.silent:
		o.awaited += sign
	}
}

// fill gives a reply to its request. An empty one can overtake others that a link has delayed.
func (o *outbox) fill(reply core.Reply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fits := func(p *pendingReply) bool { return !p.ready && p.silent == (reply.Body == nil) }
	if i := slices.IndexFunc(o.queue, fits); i >= 0 {
		o.queue[i].reply, o.queue[i].ready = reply, true
	}
}

func (o *outbox) fillOne(p *pendingReply, reply core.Reply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	p.reply, p.ready = reply, true
}

// unanswered returns the requests that have been handed on, and have no reply. The server's lock is held.
func (o *outbox) unanswered() []*pendingReply {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.queue), func(p *pendingReply) bool { return p.ready || !p.handed })
}

// flush writes the replies that are ready, unless another goroutine is doing so.
func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.flushing || !o.isReady(0) {
		return
	}
	o.flushing = true
	for o.isReady(0) {
		p, last := o.queue[0], !o.isReady(1)
		o.mu.Unlock()
		written := (p.silent || o.writer.writeReply(p.header, p.reply)) && (!last || o.writer.push())
		o.mu.Lock()
		p.written, o.failed = written, !written
		o.queue = slices.Delete(o.queue, 0, 1)
		o.count(p, -1)
		o.keepRoom(p)
	}
	o.flushing = false
	o.wake()
}

func (o *outbox) isReady(i int) bool { return i < len(o.queue) && o.queue[i].ready && !o.failed }

func (o *outbox) wake() {
	o.changed.Broadcast()
	if o.freed != nil {
		close(o.freed)
		o.freed = nil
	}
}

func (o *outbox) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ended = true
	o.wake()
}

func (o *outbox) await(done func() bool) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !done() && (o.flushing || !o.ended && !o.failed) {
		o.changed.Wait()
	}
	return done()
}

// awaitWrites waits while the client does not take its replies, and reports whether there is room
// for another request. If there may be later, it returns a channel that is closed when to ask again.
func (o *outbox) awaitWrites() (freed <-chan struct{}, hasRoom bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.flushing {
		o.changed.Wait()
	}
	hasRoom = !o.failed && o.bytes < maxUnansweredBytes && o.awaited < maxAwaitedReplies
	if hasRoom || o.failed || o.ended {
		return nil, hasRoom
	}
	o.freed = make(chan struct{})
	return o.freed, false
}

// awaitWritten reports whether a request's reply was written.
func (o *outbox) awaitWritten(p *pendingReply) bool {
	o.flush()
	return o.await(func() bool { return p.written && !o.flushing })
}

// drain writes the last replies that are ready.
func (o *outbox) drain() {
	o.end()
	o.await(func() bool { return !o.flushing })
	o.flush()
}
