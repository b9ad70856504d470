package server

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/survivors"
)

// submission is a request that is ready for the cluster. held is nil unless hooks have had it.
type submission struct {
	pending *pendingReply
	request *core.Request
	held    *core.Held
}

// hand gives a request to the cluster, or to package survivors first if the connection has outlived a reset. The lock
// is held, as for all in this file.
func (c *conn) hand(cluster *core.Cluster, s submission) {
	c.hooked, s.pending.handed = false, true
	if !s.pending.write && s.request.SASLAnswer == nil {
		s.pending.repeatable = s.request.Body
	}
	c.server.strays.Meet(cluster, &c.consumer, s.pending.clientID, s.request.Body)
	if c.detained || len(c.waiting) > 0 || !c.consumer.IsSettled() {
		c.waiting = append(c.waiting, s)
		c.proceed(cluster)
	} else {
		c.passOn(cluster, s)
	}
}

func (c *conn) passOn(cluster *core.Cluster, s submission) {
	if refusal := c.server.survivors.Refusal(s.pending.clientID, s.request.Body); refusal != nil {
		c.answer(s, refusal)
		return
	}
	c.consumer.Note(cluster, s.pending.clientID, s.request.Body)
	if s.held != nil {
		s.held.PassOn(s.request, c.wanted.Err() == nil)
	} else {
		c.core.Submit(s.request)
	}
}

// proceed deals with the requests that wait, in order.
func (c *conn) proceed(cluster *core.Cluster) {
	for !c.detained && len(c.waiting) > 0 {
		s := c.waiting[0]
		c.waiting = c.waiting[1:]
		switch answer, pause := c.consumer.Answer(cluster, s.request.Body, time.Now()); {
		case answer == nil:
			c.passOn(cluster, s)
		case pause <= 0:
			c.answer(s, answer)
		default:
			c.answerAfter(pause, s, answer)
		}
	}
}

func (c *conn) answerAfter(pause time.Duration, s submission, answer kmsg.Response) {
	line := c.core
	c.detained = true
	c.server.routines.Go(func() {
		select {
		case <-time.After(pause):
		case <-c.alive.Done():
		}
		_ = c.do(func(cluster *core.Cluster) error { // a dropped connection needs no answer
			if c.core == line { // or another reset has taken the request up again
				c.answer(s, answer)
				c.detained = false
				c.proceed(cluster)
			}
			return nil
		})
	})
}

func (c *conn) answer(s submission, answer kmsg.Response) {
	if s.held != nil {
		s.held.Answered(answer, c.wanted.Err() == nil)
	}
	c.outbox.fillOne(s.pending, core.Reply{Body: answer})
	c.server.routines.Go(c.outbox.flush)
}

// dropAllButSurvivors leaves the connections of consumers open. It drops one that is in the middle of something that
// cannot be done again.
func (s *Server) dropAllButSurvivors(old *core.Cluster) {
	var able []*survivors.Connection
	for c := range s.conns {
		if c.core != nil && c.core.Open() && c.alive.Err() == nil && !c.hooked &&
			!slices.ContainsFunc(c.outbox.unanswered(), func(p *pendingReply) bool { return p.repeatable == nil }) {
			able = append(able, &c.consumer)
			continue
		}
		if c.core != nil && (c.core.Open() || c.dismissed.Load()) {
			s.strays.Lose(old, &c.consumer)
		}
		c.consumer.Close()
	}
	s.survivors = survivors.Outlive(old, able, time.Now())
	s.strays.Reset(time.Now())
	clear(s.occupied)
	for c := range s.conns {
		if !c.consumer.Survives() {
			s.drop(c)
		}
	}
}

// moveSurvivors connects them to a new cluster. Their requests wait for releaseSurvivors.
func (s *Server) moveSurvivors() {
	for c := range s.conns {
		line, err := s.cluster.Connect(c.broker, c.core.Client, c)
		if err != nil || line.Proc.Kafka != c.kafka {
			if s.drop(c); err == nil {
				line.Close()
			}
			continue
		}
		line.Succeed(c.core)
		c.core, c.cluster, c.detained, c.waiting = line, s.cluster, true, nil
		c.occupy(1)
		for _, p := range c.outbox.unanswered() {
			request := core.NewRequest(p.repeatable, p.clientID)
			request.Size = p.size
			c.waiting = append(c.waiting, submission{pending: p, request: request})
		}
	}
}

func (s *Server) releaseSurvivors(cluster *core.Cluster) {
	for c := range s.conns {
		if c.consumer.Survives() {
			c.detained = false
			c.proceed(cluster)
		}
	}
}

func (s *Server) drop(c *conn) {
	c.abort()
	c.consumer.Close()
	delete(s.conns, c)
}
