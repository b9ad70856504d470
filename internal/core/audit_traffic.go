package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
)

// The audit watches the client's end of each connection, so that it sees what the client sees,
// whatever a link, a fault or a hook did on the way.

// mentioned finds the topic of a message, which has either its name or its id.
func mentioned(image *metadata.Image, name string, id metadata.TopicID) *metadata.Topic {
	if name == "" {
		return image.TopicByID(id)
	}
	return image.Topic(name)
}

func (r *Request) auditSent() {
	conn, l := r.conn, &r.conn.proc.cluster.ledger
	r.sent = l.Order(conn.account, 1)
	actsFor := func(group string, joins bool) {
		if r.Origin == nil && group != "" {
			l.ActsFor(group, r.ClientID, joins)
		}
	}
	switch req := r.Body.(type) {
	case *kmsg.ProduceRequest:
		r.auditWrites(req)
	case *kmsg.EndTxnRequest:
		l.EndAsked(req.ProducerID, req.Commit, r.sent)
	case *kmsg.JoinGroupRequest:
		actsFor(req.Group, true)
	case *kmsg.ConsumerGroupHeartbeatRequest:
		actsFor(req.Group, true)
	case *kmsg.OffsetFetchRequest:
		actsFor(req.Group, false)
		for _, asked := range req.Groups {
			actsFor(asked.Group, false)
		}
	}
}

func (r *Request) auditWrites(req *kmsg.ProduceRequest) {
	conn, c := r.conn, r.conn.proc.cluster
	r.writes = make([]ledger.Write, len(r.batches))
	entry := 0
	for _, t := range req.Topics {
		topic := mentioned(c.controller.Image(), t.Topic, t.TopicID)
		for _, p := range t.Partitions {
			a := ledger.Attempt{Sender: ledger.Sender{Topic: t.Topic, Partition: p.Partition, Client: r.ClientID, Host: conn.Host}, Connection: conn.account, Acks: req.Acks}
			if r.Origin != nil {
				a.Origin, a.Parcel = r.Origin, r.Parcels[entry]
			}
			if topic != nil {
				a.Topic = topic.Name
			}
			if topic.Partition(p.Partition) != nil {
				a.Key = ledger.Key{TopicID: topic.ID, Index: p.Partition}
			}
			a.Batch = r.wellFormed(entry)
			c.ledger.Send(&r.writes[entry], a)
			entry++
		}
	}
	if req.Acks != 0 {
		conn.owed = append(conn.owed, r)
	}
	if conn.gone || conn.stranded {
		conn.abandonWrites()
	}
}

// wellFormed returns a batch of a Produce, or nil if its records cannot be read.
func (r *Request) wellFormed(entry int) *batch.Batch {
	if in := &r.batches[entry]; in.Content == nil {
		return in.Batch
	}
	return nil
}

// LeftUnread tells the audit that the client was still writing with acks=0 when the shell stopped reading.
func (conn *Conn) LeftUnread() { conn.proc.cluster.ledger.Unread(conn.proc.id) }

func (conn *Conn) oweNoMore(r *Request) {
	if i := slices.Index(conn.owed, r); i >= 0 {
		conn.owed = slices.Delete(conn.owed, i, i+1)
	}
}

// abandonWrites notes that no more answers will reach the client.
func (conn *Conn) abandonWrites() {
	for _, r := range conn.owed {
		for i := range r.writes {
			r.writes[i].Abandon()
		}
	}
	conn.owed = nil
}

func (r *Request) auditDelivered() {
	switch resp := r.reply.Body.(type) {
	case *kmsg.ProduceResponse:
		r.auditProduce(resp)
	case *kmsg.FetchResponse:
		r.auditFetch(resp)
	case *kmsg.OffsetCommitResponse:
		r.auditCommit(resp)
	case *kmsg.InitProducerIDResponse:
		if resp.ErrorCode == code.None && r.Origin == nil {
			r.conn.proc.cluster.ledger.Issued(resp.ProducerID)
		}
	}
}

func (r *Request) auditProduce(resp *kmsg.ProduceResponse) {
	r.conn.oweNoMore(r)
	verdicts := map[partitionRef]int16{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			verdicts[partitionRef{topic: t.Topic, topicID: t.TopicID, index: p.Partition}] = p.ErrorCode
		}
	}
	writes, failed := r.writes, false
	for _, t := range r.Body.(*kmsg.ProduceRequest).Topics {
		for _, p := range t.Partitions {
			if verdict, answered := verdicts[partitionRef{topic: t.Topic, topicID: t.TopicID, index: p.Partition}]; verdict != code.None {
				writes[0].Fail(verdict)
				failed = true
			} else if answered {
				writes[0].Acknowledge()
			}
			writes = writes[1:]
		}
	}
	for i := 0; failed && i < len(r.writes); i++ {
		r.writes[i].ExpectWholeRetry()
	}
}

func (r *Request) auditFetch(resp *kmsg.FetchResponse) {
	records := r.reply.Records
	for _, t := range resp.Topics {
		for _, p := range t.Partitions[:min(len(t.Partitions), len(records))] {
			if batches := records[0].Batches; len(batches) > 0 && p.ErrorCode == code.None {
				if account := r.account(t.Topic, t.TopicID, p.Partition); account != nil {
					account.Read(ledger.Fetcher{Client: r.ClientID, Connection: r.conn.account, Origin: r.Origin}, batches)
				}
			}
			records = records[1:]
		}
	}
}

// account returns the account of a partition as this request's broker knows it, or nil.
func (r *Request) account(name string, id metadata.TopicID, index int32) *ledger.Partition {
	p := r.conn.proc
	topic := mentioned(p.image, name, id)
	if topic.Partition(index) == nil {
		return nil
	}
	return p.cluster.ledger.Partition(ledger.Key{TopicID: topic.ID, Index: index}, topic.Name)
}
