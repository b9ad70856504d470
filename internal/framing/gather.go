package framing

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
)

const (
	// KeptBufferSize bounds a reply buffer that a connection holds on to.
	KeptBufferSize = 64 << 10
	// smallestShared is the least batch that is cheaper to send from the log's own bytes than to copy.
	smallestShared = 2 << 10
)

// placeholder stands for a partition's records while kmsg encodes the rest of a response. No client
// can guess it, so no name in the response equals it.
var placeholder = []byte(rand.Text())

// Encode appends a reply to head. If it has large batches, it goes on in buffers that share those with the log. It
// returns none if the reply does not fit the protocol's limits. They are valid until the next call.
func (g *Gatherer) Encode(head []byte, reply core.Reply) net.Buffers {
	g.buffers = g.buffers[:0]
	held := holdPlaces(reply)
	if len(held) == 0 {
		if whole := reply.Complete().AppendTo(head); whole != nil {
			g.buffers = append(g.buffers, whole)
		}
		return g.buffers
	}
	rest := reply.Body.AppendTo(g.outline[:0])
	if rest == nil {
		return nil
	} else if cap(rest) <= KeptBufferSize {
		g.outline = rest
	}
	size := len(rest)
	for _, r := range held {
		for _, b := range r.Batches {
			if len(b.Bytes) < smallestShared {
				size += len(b.Bytes)
			}
		}
		size += min(len(r.Tail), smallestShared)
	}
	g.copied = slices.Grow(head, size)
	for _, r := range held {
		var before []byte
		before, rest, _ = bytes.Cut(rest, placeholder)
		if reply.Body.IsFlexible() {
			g.copied = binary.AppendUvarint(append(g.copied, before[:len(before)-1]...), uint64(r.Size()+1))
		} else {
			g.copied = binary.BigEndian.AppendUint32(append(g.copied, before[:len(before)-4]...), uint32(r.Size()))
		}
		for _, b := range r.Batches {
			g.add(b.Bytes)
		}
		g.add(r.Tail)
	}
	if last := append(g.copied, rest...); len(last) > 0 { //nolint:gocritic // an empty write to a pipe would wait for a reader
		g.buffers = append(g.buffers, last)
	}
	g.copied = nil
	return g.buffers
}

// holdPlaces puts the placeholder into a response wherever batches go as the log has them, and returns those in order.
func holdPlaces(reply core.Reply) (held []core.Records) {
	switch response := reply.Body.(type) {
	case *kmsg.FetchResponse:
		if !reply.HasBatches() {
			return nil
		}
		for _, topic := range response.Topics {
			for i := range topic.Partitions {
				topic.Partitions[i].RecordBatches = placeholder
			}
		}
		return reply.Records
	case *kmsg.ShareFetchResponse:
		reply.EachShare(func(_ [16]byte, p *kmsg.ShareFetchResponseTopicPartition, batches []*batch.Batch) {
			p.Records, held = placeholder, append(held, core.Records{Batches: batches})
		})
	}
	return held
}

// Gatherer lays out a connection's replies for writing.
type Gatherer struct {
	buffers net.Buffers
	copied  []byte // follows the buffers
	outline []byte // a response with placeholders
}

func (g *Gatherer) add(data []byte) {
	if len(data) < smallestShared {
		g.copied = append(g.copied, data...)
		return
	}
	if len(g.copied) > 0 {
		g.buffers, g.copied = append(g.buffers, g.copied), g.copied[len(g.copied):]
	}
	g.buffers = append(g.buffers, data)
}
