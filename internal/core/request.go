package core

import (
	"slices"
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

	// batches holds a Produce's records, for each partition in the order of the request.
	batches []batch.Inspection
	// writes is the audit's account of each of them.
	writes []ledger.Write
	// receipt is set when a coordinator answers an OffsetCommit.
	receipt *ledger.Receipt

	conn              *Conn
	inbound, outbound envelope
	waiter            *waiter
	reply             Reply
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
		inspect := batch.Inspect
		if produce.Version < firstProduceOfBatches {
			inspect = batch.InspectMessageSet
		}
		for i := range produce.Topics {
			for _, p := range produce.Topics[i].Partitions {
				r.batches = append(r.batches, inspect(p.Records))
			}
		}
	}
	return r
}

// Reply is the answer to a request.
type Reply struct {
	Body kmsg.Response
	// Records belongs to a Fetch, with an entry for each partition in the order of Body. They are
	// kept out of Body so that nothing is copied while the cluster is locked.
	Records []Records
}

// Records is what a Fetch read from one partition. The bytes are the log's own.
type Records struct {
	Batches []*batch.Batch
	// Tail is the start of the next batch, as far as the byte limit allowed.
	Tail []byte
}

// Size is the number of bytes on the wire.
func (r Records) Size() int { return batch.Size(r.Batches) + len(r.Tail) }

func (r Records) encode(fetchVersion int16) []byte {
	data := make([]byte, 0, r.Size())
	if fetchVersion < firstFetchOfBatches {
		return r.appendMessageSet(data, fetchVersion)
	}
	for _, b := range r.Batches {
		data = append(data, b.Bytes...)
	}
	return append(data, r.Tail...)
}

// HasBatches reports whether the reply carries batches as the log has them.
func (r Reply) HasBatches() bool {
	return r.Body.GetVersion() >= firstFetchOfBatches && slices.ContainsFunc(r.Records, func(records Records) bool { return len(records.Batches) > 0 })
}

// Complete returns Body with the records copied in.
func (r Reply) Complete() kmsg.Response {
	fetch, ok := r.Body.(*kmsg.FetchResponse)
	if !ok || len(r.Records) == 0 {
		return r.Body
	}
	records := r.Records
	for _, topic := range fetch.Topics {
		for i := range topic.Partitions {
			if p := &topic.Partitions[i]; p.RecordBatches != nil {
				p.RecordBatches = records[0].encode(fetch.Version)
			}
			records = records[1:]
		}
	}
	return fetch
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
