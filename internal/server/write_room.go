package server

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

// spareRooms is more than the requests that a producer usually has in flight.
const spareRooms = 8

// writeRoom is the memory of a Produce. Its connection uses it again once the reply is written, so that steady writing
// leaves the collector little to do.
type writeRoom struct {
	pending pendingReply
	body    kmsg.ProduceRequest
	request core.Request
}

// takeRoom returns one that nothing else refers to.
func (o *outbox) takeRoom() *writeRoom {
	o.mu.Lock()
	defer o.mu.Unlock()
	last := len(o.spare) - 1
	if last < 0 {
		return new(writeRoom)
	}
	room := o.spare[last]
	o.spare[last], o.spare = nil, o.spare[:last]
	return room
}

// keepRoom follows the writing of a reply. The outbox's lock is held.
func (o *outbox) keepRoom(p *pendingReply) {
	if room := p.room; room != nil && p.unseen && len(o.spare) < spareRooms && room.request.IsSpent() {
		clear(room.body.Topics) // retention may want to free their batches
		clear(room.request.Batches)
		room.body = kmsg.ProduceRequest{Topics: room.body.Topics[:0]}
		o.spare = append(o.spare, room)
	}
}

// copyOut ends a Produce's use of the frame that it was read from. Each batch gets memory of its own, so that one which
// is kept does not keep the others.
func copyOut(produce *kmsg.ProduceRequest) {
	copyOutTags(&produce.UnknownTags)
	for i := range produce.Topics {
		t := &produce.Topics[i]
		copyOutTags(&t.UnknownTags)
		for j := range t.Partitions {
			p := &t.Partitions[j]
			p.Records = bytes.Clone(p.Records)
			copyOutTags(&p.UnknownTags)
		}
	}
}

func copyOutTags(tags *kmsg.Tags) {
	tags.Each(func(key uint32, value []byte) { tags.Set(key, bytes.Clone(value)) })
}
