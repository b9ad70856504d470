package core_test

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
)

// fencing is long enough for a silent broker to be fenced, and shorter than the lag window.
const fencing = 9 * time.Second

// commit writes each value as a batch of its own with acks=all.
func (l *lab) commit(values ...string) {
	l.t.Helper()
	for _, v := range values {
		l.wantProduced(l.produce(l.state().Leader, -1, v), code.None)
	}
}

// crash kills brokers and waits until they are fenced.
func (l *lab) crash(ids ...int32) {
	l.t.Helper()
	l.must(l.Kill(ids...))
	l.skip(fencing)
}

func (l *lab) configure(topicSettings ...string) {
	l.t.Helper()
	l.must(l.SetTopicSettings("t", settings(topicSettings...)))
}

func (l *lab) assign(topic string, replicas ...[]int32) {
	l.t.Helper()
	l.must(l.CreateTopic(controller.TopicSpec{Name: topic, Partitions: -1, Factor: -1, Assignment: replicas}))
}

func (l *lab) moveLeader(to int32) {
	l.t.Helper()
	l.must(l.Elect("t", 0, to, false))
}

func (l *lab) cutFromController(ids ...int32) *core.Fault {
	return l.fault(faults.Cut{From: ids, To: []int32{faults.Controller}})
}

func (l *lab) wantHighWatermark(broker int32, want int64) {
	l.t.Helper()
	view, _, err := l.Replica("t", 0, broker)
	l.must(err)
	l.equal("high watermark", view.HighWatermark, want)
}

func (l *lab) wantELR(want ...int32) {
	l.t.Helper()
	l.equal("ELR", l.state().ELR, want)
}

func (l *lab) wantEpoch(want int32) {
	l.t.Helper()
	l.equal("leader epoch", l.state().LeaderEpoch, want)
}

// offer sends the bytes of a batch to t/0 on broker 1, with acks=1.
func (l *lab) offer(records []byte) kmsg.ProduceResponseTopicPartition {
	l.t.Helper()
	return l.produced(l.dial(1).send(produceRequest("t", 1, records)))
}

// resealed gives an edited batch its right length and CRC.
func resealed(b []byte) []byte {
	binary.BigEndian.PutUint32(b[8:], uint32(len(b)-12))
	binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}
