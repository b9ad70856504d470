package observe

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Patience is how long a session waits for an answer that should come, or for a condition.
const Patience = 60 * time.Second

// Answer is one observation. Its label, such as "Fetch v12 #2", names the second such request of a session.
type Answer struct{ Label, Text string }

func (a Answer) String() string { return a.Label + ": " + a.Text }

// Diff is empty if two lists of answers are the same.
func Diff(want, got []Answer) string {
	lines := func(answers []Answer) (lines []string) {
		for _, answer := range answers {
			lines = append(lines, strings.Split(answer.String(), "\n")...)
		}
		return lines
	}
	// With a comparer, cmp shows a line that differs whole.
	return cmp.Diff(lines(want), lines(got), cmp.Comparer(func(a, b string) bool { return a == b }))
}

// Stopped is the panic of a session that cannot go on: a broker is gone, or a condition never came true.
type Stopped string

func (s Stopped) Error() string { return string(s) }

// Session is one client's talk with a cluster. It is not safe for concurrent use.
type Session struct {
	// Answers holds what was observed, in order.
	Answers []Answer

	cluster  *Cluster
	greet    func(*Conn)
	names    *normaliser
	usual    map[int32]*Conn
	opened   []*Conn
	counts   map[string]int
	barriers int
}

// Session begins a session whose topics, groups and other names all begin with the prefix. No
// session's prefix may begin with another's.
func (c *Cluster) Session(prefix string) *Session {
	return &Session{cluster: c, names: newNormaliser(c.Addrs, prefix), usual: map[int32]*Conn{}, counts: map[string]int{}}
}

// Name returns a name of the session's own. Answers show its prefix as $.
func (s *Session) Name(suffix string) string { return s.names.prefix + suffix }

// Close ends all connections.
func (s *Session) Close() {
	for _, conn := range s.opened {
		conn.Close()
	}
}

// Reconnect gives up the usual connections. From now on greet, unless it is nil, is called with each new one.
func (s *Session) Reconnect(greet func(*Conn)) {
	s.greet = greet
	clear(s.usual)
}

// Dial opens a further connection to a broker.
func (s *Session) Dial(broker int32) *Conn {
	conn := s.DialUngreeted(broker)
	if s.greet != nil {
		s.greet(conn)
	}
	return conn
}

// DialUngreeted is Dial for a connection that logs in by itself.
func (s *Session) DialUngreeted(broker int32) *Conn {
	if broker < 1 || int(broker) > len(s.cluster.Addrs) {
		panic(Stopped(fmt.Sprint("there is no broker ", broker)))
	}
	conn, err := Dial(s.cluster.Addrs[broker-1])
	if err != nil {
		panic(Stopped(err.Error()))
	}
	s.opened = append(s.opened, conn)
	return conn
}

// Conn returns the session's usual connection to a broker. It is a new one after a failure.
func (s *Session) Conn(broker int32) *Conn {
	if s.usual[broker] == nil {
		s.usual[broker] = s.Dial(broker)
	}
	return s.usual[broker]
}

// Call sends a request on the usual connection, and does not write the reply down.
func (s *Session) Call(broker int32, request kmsg.Request) Reply {
	conn := s.Conn(broker)
	reply := conn.Read(request, conn.Write(request), s.cluster.Wait)
	if reply.Failure != "" {
		delete(s.usual, broker)
	}
	return reply
}

// Observe normalises a reply and adds it to the answers.
func (s *Session) Observe(request kmsg.Request, reply Reply) Answer {
	label := fmt.Sprintf("%s v%d", kmsg.NameForKey(request.Key()), request.GetVersion())
	if s.counts[label]++; s.counts[label] > 1 {
		label += fmt.Sprint(" #", s.counts[label])
	}
	answer := Answer{Label: label, Text: reply.Failure}
	if reply.Failure == "" {
		answer.Text = s.names.text(reply.Response)
	}
	if reply.Irregular {
		answer.Text += " in an irregular encoding"
	}
	s.Answers = append(s.Answers, answer)
	return answer
}

// Request is a request whose response has the type R.
type Request[R kmsg.Response] interface {
	kmsg.Request
	RequestWith(context.Context, kmsg.Requestor) (R, error)
}

// Do sends a request to a broker and writes down the reply.
func Do[R kmsg.Response](s *Session, broker int32, request Request[R]) R {
	reply := s.Call(broker, request)
	s.Observe(request, reply)
	return reply.Response.(R)
}

// Await repeats a request until its response meets the condition, and writes nothing down.
func Await[R kmsg.Response](s *Session, broker int32, request Request[R], done func(R) bool) R {
	deadline := time.Now().Add(s.cluster.Wait)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		reply := s.Call(broker, request)
		if reply.Failure == "" && done(reply.Response.(R)) {
			return reply.Response.(R)
		}
		if reply.Failure != "" || time.Now().After(deadline) {
			panic(Stopped(fmt.Sprint("waited in vain, the last answer being ", s.Observe(request, reply))))
		}
		time.Sleep(pause)
	}
}

// Pending is a request that has been sent, and whose reply has not been read.
type Pending[R kmsg.Response] struct {
	session     *Session
	conn        *Conn
	request     kmsg.Request
	correlation int32
}

// Send writes a request to a connection without waiting.
func Send[R kmsg.Response](s *Session, conn *Conn, request Request[R]) *Pending[R] {
	return &Pending[R]{session: s, conn: conn, request: request, correlation: conn.Write(request)}
}

// Wait reads the reply and writes it down.
func (p *Pending[R]) Wait() R { return p.Within(p.session.cluster.Wait) }

// Within is Wait for a reply that may not come yet. After "no answer" it can be called again.
func (p *Pending[R]) Within(patience time.Duration) R {
	reply := p.conn.Read(p.request, p.correlation, patience)
	p.session.Observe(p.request, reply)
	return reply.Response.(R)
}
