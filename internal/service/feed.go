package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/serde"
)

type partition struct {
	topic string
	index int32
}

func (p partition) String() string { return fmt.Sprintf("%s/%d", p.topic, p.index) }

// input is a record for the service. It has its offset and its time once it is fed.
type input struct {
	seed.Record
	partition
	offset int64
	fedAt  time.Time
}

// Input implements steps.Service. It settles each record's partition, so that the way of feeding does not.
func (h *Harness) Input(topic string, records []seed.Record, encoding serde.Encoding) error {
	return h.cluster.Do(func(c *core.Cluster) error {
		records, err := seed.Encode(records, encoding, c.Codec())
		if err != nil {
			return err
		}
		if _, err := c.Partition(topic, 0); err != nil {
			return err
		}
		partitions := len(c.Metadata().Topic(topic).Partitions)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.history.inputPartitions[topic] = partitions
		for _, r := range records {
			index := int32(len(h.inputs) % partitions)
			if r.Partition != nil {
				index = *r.Partition
			} else if r.Key != nil {
				index = batch.PartitionOf(r.Key, partitions)
			}
			if _, err := c.Partition(topic, index); err != nil {
				return err
			}
			if r.Partition = &index; r.Timestamp == nil {
				// Each topic is a little later than the one before, since a stream processor joins by time.
				r.Timestamp = new(h.Epoch.UnixMilli() + int64(len(h.history.inputPartitions)-1))
			}
			h.inputs = append(h.inputs, input{Record: r, partition: partition{topic, index}})
		}
		h.sources = nil
		return nil
	})
}

// Feed implements steps.Service.
func (h *Harness) Feed(ctx context.Context, count int, staggered bool) error {
	if _, err := h.look(); err != nil { // what is there now has not come of these
		return err
	}
	defer h.watch.stir()
	var next []*input
	for i := h.fed; i < len(h.inputs) && len(next) < count; i++ {
		next = append(next, &h.inputs[i])
	}
	if !staggered || len(next) == 0 {
		return h.append(next, len(next))
	}
	if next[0].topic == next[len(next)-1].topic { // between topics, the order may have a meaning
		slices.SortStableFunc(next, func(a, b *input) int { return int(b.index - a.index) })
	}
	const longestPause, spread = 10 * time.Millisecond, 100 * time.Millisecond
	for i := range next {
		if err := h.append(next[i:i+1], 0); err != nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(min(longestPause, spread/time.Duration(len(next))))
	}
	return h.append(nil, len(next))
}

// append writes inputs in one instant, and counts some as fed.
func (h *Harness) append(inputs []*input, fed int) error {
	return h.cluster.Do(func(c *core.Cluster) error {
		h.mu.Lock()
		defer h.mu.Unlock()
		ends := map[partition]int64{}
		for len(inputs) > 0 {
			topic := inputs[0].topic
			var records []seed.Record
			for ; len(inputs) > 0 && inputs[0].topic == topic; inputs = inputs[1:] {
				in := inputs[0]
				if _, known := ends[in.partition]; !known {
					view, err := c.Partition(topic, in.index)
					if ends[in.partition] = view.LogEnd; err != nil {
						return err
					}
				}
				in.offset, in.fedAt, records = ends[in.partition], time.Now(), append(records, in.Record)
				ends[in.partition]++
			}
			if err := c.Seed(topic, records); err != nil {
				return err
			}
		}
		h.fed += fed
		return nil
	})
}

func (h *Harness) inputRecords() []outputs.Record {
	records := make([]outputs.Record, len(h.inputs))
	for i, in := range h.inputs {
		records[i] = recordOf(h.codec, in.partition,
			batch.Record{Offset: in.offset, Key: in.Key, Value: in.Value, Headers: in.Headers})
	}
	return records
}

// recordOf has JSON for what a schema reads, so that its fields are compared, and not its bytes or its schema's id.
func recordOf(codec serde.Codec, p partition, r batch.Record) outputs.Record {
	r = serde.Readable(codec, p.topic, r)
	record := outputs.Record{Topic: p.topic, Partition: p.index, Offset: r.Offset, Key: string(r.Key),
		Value: string(r.Value)}
	for _, header := range r.Headers {
		record.Headers += string(header.Value) + "\n"
	}
	return record
}

func (h *Harness) inputIndex() *outputs.Inputs {
	if h.sources == nil {
		h.sources = outputs.NewInputs(h.inputRecords())
	}
	return h.sources
}
