package protocol

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// The first versions that carry record batches. Kafka 4.0 dropped those before them.
const (
	FirstProduceOfBatches = 3
	FirstFetchOfBatches   = 4
)

// IsSilent reports whether a request is a write with acks=0, which gets no reply.
func IsSilent(body kmsg.Request) bool {
	produce, ok := body.(*kmsg.ProduceRequest)
	return ok && produce.Acks == 0
}

// Reply is the answer to a request.
type Reply struct {
	Body kmsg.Response
	// Records belongs to a Fetch or ShareFetch, with an entry for each partition in the order of Body. They are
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
	if fetchVersion < FirstFetchOfBatches {
		return r.appendMessageSet(data, fetchVersion)
	}
	for _, b := range r.Batches {
		data = append(data, b.Bytes...)
	}
	return append(data, r.Tail...)
}

// HasBatches reports whether the reply carries batches as the log has them.
func (r Reply) HasBatches() bool {
	return r.Body.GetVersion() >= FirstFetchOfBatches && slices.ContainsFunc(r.Records, func(records Records) bool {
		return len(records.Batches) > 0
	})
}

// Complete returns Body with the records copied in.
func (r Reply) Complete() kmsg.Response {
	if shared, ok := r.Body.(*kmsg.ShareFetchResponse); ok {
		r.EachShare(func(_ [16]byte, p *kmsg.ShareFetchResponseTopicPartition, batches []*batch.Batch) {
			p.Records = Records{Batches: batches}.encode(FirstFetchOfBatches)
		})
		return shared
	}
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

// EachShare visits the partitions of a ShareFetch's reply in which records were acquired.
func (r Reply) EachShare(visit func(topicID [16]byte, p *kmsg.ShareFetchResponseTopicPartition, _ []*batch.Batch)) {
	records := r.Records
	for _, topic := range r.Body.(*kmsg.ShareFetchResponse).Topics {
		for i := 0; i < len(topic.Partitions) && len(records) > 0; i, records = i+1, records[1:] {
			if p := &topic.Partitions[i]; len(p.AcquiredRecords) > 0 {
				visit(topic.TopicID, p, records[0].Batches)
			}
		}
	}
}

func (r Records) appendMessageSet(data []byte, fetchVersion int16) []byte {
	format := int8(min(fetchVersion/2, 1))
	for _, b := range r.Batches {
		data = b.AppendMessageSet(data, format)
	}
	// Kafka fixes the size before it converts, and fills the rest with the start of a message that is too long.
	if rest := r.Size() - len(data); rest > 0 {
		const noOffset, leastBatchSize = math.MaxUint64, 61
		filler := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, noOffset),
			uint32(max(rest+1, leastBatchSize)))
		data = append(data, append(filler, make([]byte, rest)...)[:rest]...)
	}
	return data
}
