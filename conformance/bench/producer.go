//go:build bench && linux

package main

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// Positions in a record batch. The CRC covers all that follows it.
const (
	lengthAt    = 8
	crcAt       = 17
	checkedFrom = 21
	lastDeltaAt = 23
	sequenceAt  = 53
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// shape is the content of a batch, which is random.
type shape struct {
	records, valueBytes int
	codec               batch.Codec
}

var (
	largeBatch  = shape{records: 64, valueBytes: 1000}
	snappyBatch = shape{records: 64, valueBytes: 1000, codec: batch.Snappy}
	smallBatch  = shape{records: 10, valueBytes: 100}
	oneRecord   = shape{records: 1, valueBytes: 100}
)

func (s shape) payload() int { return s.records * s.valueBytes }

func (s shape) build(options batch.Options) []byte {
	records := make([]batch.Record, s.records)
	for i := range records {
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: make([]byte, s.valueBytes)}
		must(rand.Read(records[i].Value))
		if s.codec != 0 { // each value becomes four copies of its start
			records[i].Value = bytes.Repeat(records[i].Value[:s.valueBytes/4], 4)
		}
	}
	options.Codec = s.codec
	return batch.Build(options, records...).Bytes
}

func produceRequest(topics ...kmsg.ProduceRequestTopic) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 30_000, Topics: topics}
}

// producer is an idempotent producer, as clients are by default. It sends one encoded request again
// and again, changing only the sequence number and the CRC.
type producer struct {
	*conn
	shape
	// batch is part of frame.
	frame, batch []byte
	// A CRC is linear, so each bit of the sequence number flips a fixed set of its bits.
	firstCRC uint32
	crcFlips [31]uint32
	// These count records.
	written, acknowledged int64
}

func initProducer(c *conn) *kmsg.InitProducerIDResponse {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.Version = 4
	return call[*kmsg.InitProducerIDResponse](c, request)
}

// within returns the place of part in frame, so that it can be changed there.
func within(frame, part []byte) []byte {
	at := bytes.Index(frame, part)
	return frame[at : at+len(part)]
}

func newProducer(c *cluster, s shape) *producer {
	p := &producer{conn: c.dialLeader(), shape: s}
	id := initProducer(p.conn)
	checkCode(id.ErrorCode)

	encoded := s.build(batch.Options{Producer: &batch.Producer{ID: id.ProducerID, Epoch: id.ProducerEpoch}})
	p.frame = encode(produceRequest(kmsg.ProduceRequestTopic{Topic: c.topic,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Records: encoded}}}))
	p.batch = within(p.frame, encoded)
	p.firstCRC = binary.BigEndian.Uint32(encoded[crcAt:])
	for bit := range p.crcFlips {
		binary.BigEndian.PutUint32(encoded[sequenceAt:], 1<<bit)
		p.crcFlips[bit] = crc32.Checksum(encoded[checkedFrom:], castagnoli) ^ p.firstCRC
	}
	return p
}

// crcOf is the CRC of the batch that starts with a sequence number, which is also its offset.
func (p *producer) crcOf(sequence int64) uint32 {
	crc := p.firstCRC
	for rest := uint32(sequence); rest != 0; rest &= rest - 1 {
		crc ^= p.crcFlips[bits.TrailingZeros32(rest)]
	}
	return crc
}

// write sends batches, of which at most inFlight are unanswered, and checks every answer.
func (p *producer) write(batches, inFlight int) {
	for i := range batches {
		if i >= inFlight {
			p.awaitAcknowledgement()
		}
		binary.BigEndian.PutUint32(p.batch[sequenceAt:], uint32(p.written))
		binary.BigEndian.PutUint32(p.batch[crcAt:], p.crcOf(p.written))
		p.send(p.frame)
		p.written += int64(p.records)
	}
	for p.acknowledged < p.written {
		p.awaitAcknowledgement()
	}
}

func (p *producer) awaitAcknowledgement() {
	r := kbin.Reader{Src: p.receive()}
	readOnlyPartition(&r)
	expect("the acknowledged offset", r.Int64(), p.acknowledged)
	check(r.Complete())
	p.acknowledged += int64(p.records)
}

// readOnlyPartition reads an answer about one partition, up to and including its error code.
func readOnlyPartition(r *kbin.Reader) {
	expect("topics in an answer", r.CompactArrayLen(), 1)
	r.CompactBytes() // its name
	expect("partitions in an answer", r.CompactArrayLen(), 1)
	expect("the partition of an answer", r.Int32(), 0)
	checkCode(r.Int16())
}
