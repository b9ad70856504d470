//go:build bench && linux

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"log"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// socketServer is the limit for any broker in Go: it checks a batch's CRC, keeps the bytes and answers.
// It serves one connection at a time, and only this program's requests.
type socketServer struct {
	address *net.TCPAddr
	batches [][]byte
	end     int64
	// keeps is how many bytes of batches it holds on to, or 0 for all.
	keeps int
	// These are reused for each answer.
	head   []byte
	vector net.Buffers
	unsent net.Buffers
}

func startSocket() *cluster { return startSocketKeeping(0) }

func startSocketKeeping(bytes int) *cluster {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &socketServer{address: listener.Addr().(*net.TCPAddr), keeps: bytes}
	var serving sync.WaitGroup
	serving.Go(func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			if err := s.serve(c); !errors.Is(err, io.EOF) {
				log.Print("socket: ", err)
			}
		}
	})
	return &cluster{addrs: []string{s.address.String()}, topic: topicName, close: func() {
		check(listener.Close())
		serving.Wait()
	}}
}

func (s *socketServer) serve(c net.Conn) (err error) {
	defer catch(&err)
	defer c.Close()
	in, size := bufio.NewReader(c), make([]byte, sizeBytes)
	for {
		must(io.ReadFull(in, size))
		frame := make([]byte, binary.BigEndian.Uint32(size))
		must(io.ReadFull(in, frame))
		s.answer(frame)
		if len(s.vector) == 1 {
			must(c.Write(s.head))
		} else {
			s.unsent = s.vector
			must(s.unsent.WriteTo(c))
		}
	}
}

// answer leaves the answer to a request in vector, whose first part is head.
func (s *socketServer) answer(frame []byte) {
	r := kbin.Reader{Src: frame}
	key, version, correlation := kmsg.Key(r.Int16()), r.Int16(), r.Int32()
	r.Span(int(r.Int16()) + 1) // client id and tags
	s.head = append(kbin.AppendInt32(append(s.head[:0], 0, 0, 0, 0), correlation), 0)
	s.vector = append(s.vector[:0], nil)
	switch key {
	case kmsg.Produce:
		s.produce(&r)
	case kmsg.Fetch:
		s.fetch(&r)
	case kmsg.InitProducerID:
		s.head = (&kmsg.InitProducerIDResponse{Version: version}).AppendTo(s.head)
	default:
		expect("the request", key, kmsg.Metadata)
		s.head = (&kmsg.MetadataResponse{
			Version: version,
			Brokers: []kmsg.MetadataResponseBroker{{Host: s.address.IP.String(), Port: int32(s.address.Port)}},
			Topics: []kmsg.MetadataResponseTopic{{Partitions: []kmsg.MetadataResponseTopicPartition{{ISR: make([]int32,
				replicas)}}}},
		}).AppendTo(s.head)
	}
	s.vector[0] = s.head
	size := -sizeBytes
	for _, part := range s.vector {
		size += len(part)
	}
	binary.BigEndian.PutUint32(s.head, uint32(size))
}

func (s *socketServer) produce(r *kbin.Reader) {
	r.Span(1 + 2 + 4) // no transactional id, acks, timeout
	s.echoPartition(r)
	data := r.CompactBytes()
	expect("a batch's CRC", crc32.Checksum(data[checkedFrom:], castagnoli), binary.BigEndian.Uint32(data[crcAt:]))
	binary.BigEndian.PutUint64(data, uint64(s.end))
	s.head = kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt64(s.head, s.end), -1), 0) // offset, append time, log start
	s.head = append(s.head, 1, 0, 0, 0, 0, 0, 0, 0, 0)                                  // no errors, tags or throttling
	if s.batches = append(s.batches, data); s.keeps > 0 && len(s.batches)*len(data) > s.keeps {
		s.batches[0], s.batches = nil, s.batches[1:]
	}
	s.end += int64(binary.BigEndian.Uint32(data[lastDeltaAt:])) + 1
}

// fetchTail is the empty tags of a partition, a topic and a response.
var fetchTail = []byte{0, 0, 0}

// fetch relies on all batches having one shape.
func (s *socketServer) fetch(r *kbin.Reader) {
	r.Span(4*4 + 1 + 2*4)                        // replica, wait, limits, isolation, session
	s.head = append(s.head, make([]byte, 10)...) // no throttling, error or session
	s.echoPartition(r)
	r.Int32() // leader epoch
	size := len(s.batches[0])
	batches := s.batches[r.Int64()/(s.end/int64(len(s.batches))):]
	var cut []byte // as in Kafka, a part of the next batch fills the limit
	if whole := fetchBytes / size; whole < len(batches) {
		batches, cut = batches[:whole], batches[whole][:fetchBytes%size]
	}
	s.head = kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt64(s.head, s.end), s.end), 0) // high watermark, last stable, log start
	s.head = kbin.AppendInt32(append(s.head, 0), -1)                                       // nothing aborted, no preferred replica
	s.head = kbin.AppendUvarint(s.head, uint32(len(batches)*size+len(cut)+1))
	s.vector = append(append(s.vector, batches...), cut, fetchTail)
}

// echoPartition answers a request's only topic and partition with their names, and no error.
func (s *socketServer) echoPartition(r *kbin.Reader) {
	s.head = kbin.AppendCompactArrayLen(s.head, int(r.CompactArrayLen()))
	s.head = kbin.AppendCompactBytes(s.head, r.CompactBytes())
	s.head = kbin.AppendCompactArrayLen(s.head, int(r.CompactArrayLen()))
	s.head = kbin.AppendInt16(kbin.AppendInt32(s.head, r.Int32()), 0)
}
