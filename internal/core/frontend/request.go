package frontend

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/retries"
)

// Request is one request of a client, from its arrival to its reply.
//
// Invariant: it is at one stage at a time. It moves on until a stage answers, and from then on only back.
type Request struct {
	Body     kmsg.Request
	ClientID string
	// Size is that of its frame, or 0 if it came in none.
	Size int
	// SASLAnswer is what the mechanism, which runs outside the cluster, has made of a SASL request.
	SASLAnswer kmsg.Response
	// Origin is the simulated client that it comes from, if any, and Parcels are those of its Produce, in order.
	// Only the observer looks at them.
	Origin  *retries.Origin
	Parcels []*retries.Parcel

	// Batches holds a Produce's records, for each partition in the order of the request.
	Batches []batch.Inspection
	Conn    *Conn
	// Observer and Scratch, which is the handler's, outlast Renew, so that their owners can use their memory again.
	Observer RequestObserver
	Scratch  any

	api               *API
	stage             int
	inbound, outbound network.Envelope
	waiter            *node.Waiter
	lastWaiter        *node.Waiter  // of the request before Renew
	slowReplica       *node.Replica // see WaitsForDisk
	reply             protocol.Reply
	answerBytes       int // see Affords

	// What the stages need for the reply.
	hits      []hit // the latest last
	guard     *Guard
	denial    *Refusal
	mutations *controller.Mutations

	// lent says that a fault has had it, and may look at it after its reply is delivered.
	lent, delivered bool
}

// NewRequest does the work on a request that needs no cluster: checksums and decompression. The
// cluster keeps the bytes of produced batches and writes into them, so each attempt needs its own.
func NewRequest(body kmsg.Request, clientID string) *Request {
	r := new(Request)
	r.Renew(body, clientID)
	return r
}

// IsSpent reports whether the cluster is done with the request and its reply. Ask once the reply is delivered.
func (r *Request) IsSpent() bool { return r.delivered && !r.lent }

// Renew is NewRequest in the memory of one that is zero, or spent and for the same API and connection.
func (r *Request) Renew(body kmsg.Request, clientID string) {
	*r = Request{
		Body: body, ClientID: clientID,
		Batches: r.Batches[:0], Observer: r.Observer, Scratch: r.Scratch, lastWaiter: cmp.Or(r.waiter, r.lastWaiter),
	}
	if produce, ok := body.(*kmsg.ProduceRequest); ok {
		var budget batch.Budget
		for i := range produce.Topics {
			for _, p := range produce.Topics[i].Partitions {
				if produce.Version < protocol.FirstProduceOfBatches {
					r.Batches = append(r.Batches, budget.InspectMessageSet(p.Records))
				} else {
					r.Batches = append(r.Batches, budget.Inspect(p.Records))
				}
			}
		}
		budget.Enforce(r.Batches)
	}
}

// Answer replies to the request. It does nothing if the connection has closed meanwhile.
func (r *Request) Answer(body kmsg.Response) { r.AnswerWith(protocol.Reply{Body: body}) }

// AnswerWith is Answer for a reply with records.
func (r *Request) AnswerWith(reply protocol.Reply) {
	if reply.Body != nil && reply.Body.GetVersion() == 0 && r.Body.Key() != kmsg.ApiVersions.Int16() {
		reply.Body.SetVersion(r.Body.GetVersion())
	}
	r.reply = reply
	r.Observer.Answered()
	r.showReply()
}

// RefuseWhole answers with an error wherever the response has room for one.
func (r *Request) RefuseWhole(err *code.Error) { r.Answer(r.Refusal(err)) }

// Refusal returns the response that RefuseWhole would give.
func (r *Request) Refusal(err *code.Error) kmsg.Response { return r.api.Shape.Refusal(r.Body, err) }

// IsAwaited reports whether the connection is still there to take an answer.
func (r *Request) IsAwaited() bool { return r.Conn.current == r }

// APIs returns the descriptors of all that are served.
func (r *Request) APIs() *Table { return r.Conn.frontend.APIs }

// Park holds the request until try, which answers it, reports that it did.
func (r *Request) Park(partitions []*node.Replica, timeout time.Duration, try func(expired bool) bool) *node.Waiter {
	r.waiter, r.lastWaiter = r.Conn.Proc.WaitAfter(r.lastWaiter, partitions, timeout, try), nil
	return r.waiter
}

// Reject closes the connection, as Kafka does with a request that it cannot answer, and tells the user.
func (r *Request) Reject(why string) {
	conn := r.Conn
	conn.Proc.Notice("closes the connection of client %q: %s", r.ClientID, why)
	conn.HangUp()
}

// Address returns where this request's client reaches a broker.
func (r *Request) Address(b *metadata.Broker) metadata.Endpoint { return b.Endpoints[r.Conn.Listener] }
