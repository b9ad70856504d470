package core

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
)

// Request is one request of a client, from its arrival to its reply.
type Request struct {
	Body     kmsg.Request
	ClientID string
	// SASLAnswer is what the mechanism, which runs outside the cluster, has made of a SASL request.
	SASLAnswer kmsg.Response

	// Origin is the simulated client that it comes from, if any, and Parcels are those of its Produce, in order.
	Origin  *Origin
	Parcels []*Parcel

	// batches holds a Produce's records, for each partition in the order of the request.
	batches []batch.Inspection
	// writes is the audit's account of each of them, and sent its place in the audit's order.
	writes []ledger.Write
	sent   int64
	// receipt is set when a coordinator answers an OffsetCommit.
	receipt *ledger.Receipt

	conn              *Conn
	inbound, outbound envelope
	waiter            *waiter
	reply             Reply
	answerBytes       int // see affords
	// onDelivered, if set, runs when the reply reaches the client.
	onDelivered func()
	// detours are what injected faults do to the reply, last first. Each calls sendReply to pass it on.
	detours []func()
}

// NewRequest does the work on a request that needs no cluster: checksums and decompression. The
// cluster keeps the bytes of produced batches and writes into them, so each attempt needs its own.
func NewRequest(body kmsg.Request, clientID string) *Request {
	r := &Request{Body: body, ClientID: clientID}
	if produce, ok := body.(*kmsg.ProduceRequest); ok {
		var budget batch.Budget
		inspect := budget.Inspect
		if produce.Version < firstProduceOfBatches {
			inspect = budget.InspectMessageSet
		}
		for i := range produce.Topics {
			for _, p := range produce.Topics[i].Partitions {
				r.batches = append(r.batches, inspect(p.Records))
			}
		}
		budget.Enforce(r.batches)
	}
	return r
}

// answer replies to the request. It does nothing if the connection has closed meanwhile.
func (r *Request) answer(body kmsg.Response) { r.answerWith(Reply{Body: body}) }

func (r *Request) answerWith(reply Reply) {
	if reply.Body != nil && reply.Body.GetVersion() == 0 && r.Body.Key() != kmsg.ApiVersions.Int16() {
		reply.Body.SetVersion(r.Body.GetVersion())
	}
	r.reply = reply
	r.auditAnswered()
	r.sendReply()
}

func (r *Request) sendReply() {
	last := len(r.detours) - 1
	if last < 0 || r.conn.current != r {
		r.conn.finish(r)
		return
	}
	detour := r.detours[last]
	r.detours = r.detours[:last]
	detour()
}

// park holds the request until try, which answers it, reports that it did.
func (r *Request) park(partitions []*partition, timeout time.Duration, try func(expired bool) bool) {
	r.waiter = r.conn.proc.wait(partitions, timeout, try)
}

// reject closes the connection, as Kafka does with a request that it cannot answer, and tells the user.
func (r *Request) reject(why string) {
	conn := r.conn
	conn.proc.cluster.Notice(conn.proc.id, "closes the connection of client %q: %s", r.ClientID, why)
	conn.hangUp()
}

// address returns where this request's client reaches a broker.
func (r *Request) address(b *metadata.Broker) metadata.Endpoint { return b.Endpoints[r.conn.Listener] }

// afterAll returns a function to call once for each of count parts of a task. The last call runs done.
func afterAll(count int, done func()) (finishOne func()) {
	if count == 0 {
		done()
	}
	return func() {
		if count--; count == 0 {
			done()
		}
	}
}
