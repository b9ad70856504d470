package observe

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/requests"
)

// observedRequest is what the observer keeps about one request.
type observedRequest struct {
	conn    *observedConn
	request *frontend.Request
	tally   *requests.Tally
	// sent is its place in the ledger's order, and sentAt in cluster time.
	sent   int64
	sentAt clock.Time
	// writes is the ledger's account of each batch of a Produce, and handled what the broker has made of them.
	writes  []ledger.Write
	handled []frontend.Write
	// room saves an allocation for the usual Produce, which has one partition.
	room [1]frontend.Write
	// receipt is set when a coordinator answers an OffsetCommit.
	receipt *ledger.Receipt
}

func (r *observedRequest) Answered() {
	if req, ok := r.request.Body.(*kmsg.OffsetCommitRequest); ok {
		r.takeReceipt(req.Group)
	}
}

func (r *observedRequest) Delivered(reply protocol.Reply) {
	r.countAnswer(reply)
	r.traceAnswer(reply.Body)
	switch resp := reply.Body.(type) {
	case *kmsg.ProduceResponse:
		told := codes{}.read(resp)
		r.traceAnswers(told)
		r.settleWrites(told)
	case *kmsg.FetchResponse:
		r.auditFetch(resp, reply.Records)
	case *kmsg.ShareFetchResponse:
		r.auditShareFetch(reply)
	case *kmsg.OffsetCommitResponse:
		r.auditCommit(resp)
	case *kmsg.SyncGroupResponse, *kmsg.ConsumerGroupHeartbeatResponse, *kmsg.OffsetFetchResponse,
		*kmsg.ListOffsetsResponse:
		r.auditDirections(resp)
	case *kmsg.InitProducerIDResponse:
		if resp.ErrorCode != code.None {
			return
		}
		r.conn.Ledger.Initialised(resp.ProducerID, resp.ProducerEpoch, r.sent)
		if r.request.Origin == nil {
			r.conn.Ledger.Issued(resp.ProducerID)
		}
	}
	r.closeWrites()
}

func (r *observedRequest) auditFetch(resp *kmsg.FetchResponse, records []protocol.Records) {
	by := ledger.Fetcher{Client: r.request.ClientID, Origin: r.request.Origin, Sent: r.sent}
	if by.Origin == nil {
		by.Line = r.line()
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions[:min(len(t.Partitions), len(records))] {
			if batches := records[0].Batches; len(batches) > 0 && p.ErrorCode == code.None {
				if account := r.account(t.Topic, t.TopicID, p.Partition); account != nil {
					account.Read(by, batches)
					r.traceFetch(r.named(t.Topic, t.TopicID, p.Partition), batches)
				}
			}
			records = records[1:]
		}
	}
	if req, ok := r.request.Body.(*kmsg.FetchRequest); ok && by.Origin == nil && resp.ErrorCode == code.None {
		r.auditWaits(by, req)
	}
}

// auditWaits tells of the partitions in which a consumer stands past records. Those that it has read are known.
func (r *observedRequest) auditWaits(by ledger.Fetcher, req *kmsg.FetchRequest) {
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			if p.FetchOffset <= 0 {
				continue
			}
			if account := r.account(t.Topic, t.TopicID, p.Partition); account != nil {
				account.Waits(by, p.FetchOffset)
			}
		}
	}
}

// account returns the account of a partition as this request's broker knows it, or nil.
func (r *observedRequest) account(name string, id metadata.TopicID, index int32) *ledger.Partition {
	topic := mentioned(r.request.Conn.Proc.Image, name, id)
	if topic.Partition(index) == nil {
		return nil
	}
	return r.conn.Ledger.Partition(ledger.Key{TopicID: topic.ID, Index: index}, topic.Name)
}

// mentioned finds the topic of a message, which has either its name or its id.
func mentioned(image *metadata.Image, name string, id metadata.TopicID) *metadata.Topic {
	if name == "" {
		return image.TopicByID(id)
	}
	return image.Topic(name)
}
