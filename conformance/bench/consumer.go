//go:build bench && linux

package main

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fetchBytes is most clients' limit for one partition.
const fetchBytes = 1 << 20

func fetchRequest(topic string, offset int64, wait time.Duration) *kmsg.FetchRequest {
	from := kmsg.NewFetchRequestTopicPartition()
	from.FetchOffset, from.PartitionMaxBytes = offset, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 12, 1, fetchBytes,
		int32(wait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{from}}}
	return request
}

// consumer reads what a producer wrote, on its connection. It changes only the offset of one encoded request.
type consumer struct {
	source *producer
	// offset is part of frame.
	frame, offset []byte
}

func newConsumer(c *cluster, source *producer) *consumer {
	const mark = math.MaxInt64 - 1
	frame := encode(fetchRequest(c.topic, mark, 0))
	return &consumer{source, frame, within(frame, binary.BigEndian.AppendUint64(nil, mark))}
}

// readAll reads the log from its start, and checks each batch's offset, size and CRC field. Only if
// thorough does it compute the CRCs, which would otherwise be much of what is measured.
func (c *consumer) readAll(thorough bool) {
	size := len(c.source.batch)
	for next := int64(0); next < c.source.acknowledged; {
		data := c.fetch(next)
		expect("a fetch returned a whole batch", len(data) >= size, true)
		for ; len(data) >= size; data = data[size:] { // Kafka ends with part of one
			expect("a batch's offset", int64(binary.BigEndian.Uint64(data)), next)
			expect("a batch's length", int(binary.BigEndian.Uint32(data[lengthAt:])), size-lengthAt-4)
			expect("a batch's CRC field", binary.BigEndian.Uint32(data[crcAt:]), c.source.crcOf(next))
			if thorough {
				expect("a batch's CRC", crc32.Checksum(data[checkedFrom:size], castagnoli), c.source.crcOf(next))
			}
			next += int64(c.source.records)
		}
	}
}

func (c *consumer) fetch(offset int64) []byte {
	binary.BigEndian.PutUint64(c.offset, uint64(offset))
	c.source.send(c.frame)
	r := kbin.Reader{Src: c.source.receive()}
	r.Int32() // throttle time
	checkCode(r.Int16())
	r.Int32() // session
	readOnlyPartition(&r)
	expect("the high watermark", r.Int64(), c.source.acknowledged)
	r.Span(16) // last stable offset and log start
	expect("a fetch lists aborted transactions", r.CompactArrayLen() > 0, false)
	r.Int32() // preferred replica
	data := r.CompactNullableBytes()
	check(r.Complete())
	return data
}
