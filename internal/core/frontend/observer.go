package frontend

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// Observer watches clients' traffic. It must change nothing that brokers can see.
type Observer interface {
	Connected(broker int32) ConnObserver
}

// ConnObserver watches one connection, at the client's end.
type ConnObserver interface {
	// Sent tells of a request that has left the client, which may never reach the broker.
	Sent(*Request) RequestObserver
	// Abandoned says that none of the answers that are still due will reach the client.
	Abandoned()
	// LeftUnread says that the client was still writing with acks=0 when the shell stopped reading.
	LeftUnread()
	Closed(byClient bool)
	// Ended follows Closed for a client that wrote, and says whether it has left answers unread.
	Ended(unread bool)
}

// RequestObserver watches one request.
type RequestObserver interface {
	// Answered comes when the broker has made its answer, before any fault has had it.
	Answered()
	// Delivered tells what has reached the client.
	Delivered(protocol.Reply)

	// AnsweredByHook says that the broker will never see the request, and ReplacedByHook that it will see another.
	AnsweredByHook(kmsg.Response)
	ReplacedByHook(*Request) RequestObserver

	// Wrote tells what the log has made of one batch of a Produce.
	Wrote(Write)
	// Unanswered tells of the response that a Produce would have had, but for acks=0.
	Unanswered(*kmsg.ProduceResponse)
	// Committing comes before the offsets of a transaction are appended to home. Call the result with the outcome.
	Committing(home *node.Replica, req *kmsg.TxnOffsetCommitRequest, commits []groups.Commit) (done func(refusal int16))
}

// Write is one batch of a Produce.
type Write struct {
	// Entry is its position among the request's batches.
	Entry int
	Name  protocol.PartitionRef
	Topic *metadata.Topic // nil if the broker does not know it
	// Replica is set, with Written, if the batch is in its log. Otherwise Refusal says why not.
	Replica *node.Replica
	Written replication.Written
	Refusal int16
}
