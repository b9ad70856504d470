package frontend

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
)

// Refusal keeps a part of a request from being served. Injected faults and ACLs both act through one.
type Refusal struct {
	protocol.Verdict
	TopicName protocol.TopicNames
	// AfterApply lets the request take effect, and changes only the answer.
	AfterApply bool
	// EndsWait says that a request which could wait for news should not.
	EndsWait bool

	// whole is the request as it came, while later stages have only a part of it.
	whole kmsg.Request
}

// Refusals says where an API departs from the usual way of refusing, which is to take entries out of the request, and
// to add them to the response with their errors.
type Refusals struct {
	// Subjects lists what a request asks about, for an API in which it need not spell that out.
	Subjects func(*Request, protocol.Reader) []protocol.Subject
	// Withhold takes the place of taking entries out. The handler then gets the whole request.
	Withhold func(*Request, *Refusal)
	// NeedsHandler says whether a request of which nothing is left must reach the handler all the same.
	NeedsHandler func(refusedAsWhole bool) bool
	// Finish follows once the errors are in the reply.
	Finish func(*Request, *Refusal, *protocol.Reply)
	// NoMessages leaves the reasons out.
	NoMessages bool

	// OnTopics reports whether clients look for a code on topics and partitions, in a response that could also carry
	// it as a whole.
	OnTopics func(refusal int16) bool
	// Throttle turns a reply into the one that a throttled client gets.
	Throttle func(*Request, *protocol.Reply)
	// NamesNewTopics lets a fault aim at a topic that does not exist yet.
	NamesNewTopics bool
}

// topicNames looks an id up in the broker's metadata, and then in other, which may be nil.
func (r *Request) topicNames(other *metadata.Image) protocol.TopicNames {
	return func(name string, id metadata.TopicID) string {
		if name != "" {
			return name
		}
		for _, image := range []*metadata.Image{r.Conn.Proc.Image, cmp.Or(other, r.Conn.Proc.Image)} {
			if topic := image.TopicByID(id); topic != nil {
				return topic.Name
			}
		}
		return ""
	}
}

// Reader reads the request by the broker's own metadata.
func (r *Request) Reader() protocol.Reader { return r.reader(r.topicNames(nil)) }

func (r *Request) reader(names protocol.TopicNames) protocol.Reader {
	return protocol.Reader{Shape: r.Conn.frontend.APIs[r.Body.Key()].Shape, Request: r.Body, TopicName: names}
}

// subjects lists what the request asks about, whether it spells that out or not.
func (r *Request) subjects(names protocol.TopicNames) []protocol.Subject {
	if list := r.Conn.frontend.APIs[r.Body.Key()].Refusals.Subjects; list != nil {
		return list(r, r.reader(names))
	}
	return r.reader(names).Subjects()
}

// withhold keeps what is refused from taking effect. If that leaves nothing for the handler, it answers the request
// and returns false.
func (f *Refusal) withhold(r *Request) bool {
	rules := &r.api.Refusals
	if rules.Withhold != nil {
		rules.Withhold(r, f)
		return true
	}
	if f.AfterApply {
		return true
	}
	reader := r.reader(f.TopicName)
	rest, left := reader.Without(f.Verdict)
	if !left && (rules.NeedsHandler == nil || !rules.NeedsHandler(f.Verdict(reader.Root()) != nil)) {
		r.Answer(r.api.Shape.Mirror(r.Body))
		return false
	}
	f.whole, r.Body = r.Body, rest
	return true
}

// Withheld returns the error with which a fault or an ACL keeps an entry from being served. It is for a handler that
// gets the whole request.
func (r *Request) Withheld(e protocol.Entry, s protocol.Subject) (err *code.Error) {
	for _, h := range r.hits {
		if h.refusal != nil && !h.refusal.AfterApply {
			err = cmp.Or(err, h.refusal.Verdict(e, s))
		}
	}
	if r.denial != nil {
		err = cmp.Or(err, r.denial.Verdict(e, s))
	}
	return err
}

// report puts the errors into the reply. If there is none it closes the connection, and returns false.
func (f *Refusal) report(r *Request) bool {
	if r.reply.Body == nil {
		r.Conn.HangUp() // the only way to tell a client that expects no reply
		return false
	}
	if f.whole != nil {
		r.Body = f.whole
		r.reply.Body = r.reader(f.TopicName).WithRefused(r.reply.Body, f.Verdict)
	}
	rules := &r.api.Refusals
	r.reader(f.TopicName).EachRefused(r.reply.Body, f.Verdict, func(e protocol.Entry, err *code.Error) {
		if rules.NoMessages {
			err = &code.Error{Code: err.Code}
		}
		e.Fail(err)
	})
	if rules.Finish != nil {
		rules.Finish(r, f, &r.reply)
	}
	return true
}
