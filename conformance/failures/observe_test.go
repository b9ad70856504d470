package failures

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// view is what one broker says about the partitions.
type view map[partition]leadership

// leadership has its lists sorted.
type leadership struct {
	leader, epoch       int32
	isr, elr, lastKnown []int32
}

func (v view) equal(other view) bool { return reflect.DeepEqual(v, other) }

func (v view) sameLeaders(other view) bool {
	return maps.EqualFunc(v, other, func(a, b leadership) bool { return a.epoch == b.epoch })
}

func sorted(ids []int32) []int32 { return slices.Sorted(slices.Values(ids)) }

// viewOf also returns the brokers that are not fenced.
func (l *lab) viewOf(broker int32) (v view, active []int32, err error) {
	metadata, err := call[*kmsg.MetadataResponse](l.target, broker, &kmsg.MetadataRequest{Version: 12})
	if err != nil {
		return nil, nil, err
	}
	for _, b := range metadata.Brokers {
		active = append(active, b.NodeID)
	}
	v = view{}
	for _, t := range metadata.Topics {
		for _, p := range t.Partitions {
			v[partition{*t.Topic, p.Partition}] = leadership{leader: p.Leader, epoch: p.LeaderEpoch, isr: sorted(p.ISR)}
		}
	}
	if l.release >= "4" {
		err = l.addEligible(v, broker)
	}
	return v, sorted(active), err
}

func (l *lab) addEligible(v view, broker int32) error {
	described, err := call[*kmsg.DescribeTopicPartitionsResponse](l.target, broker, kmsg.NewPtrDescribeTopicPartitionsRequest())
	if err != nil {
		return err
	}
	for _, t := range described.Topics {
		for _, p := range t.Partitions {
			state := v[partition{*t.Topic, p.Partition}]
			state.elr, state.lastKnown = sorted(p.EligibleLeaderReplicas), sorted(p.LastKnownELR)
			v[partition{*t.Topic, p.Partition}] = state
		}
	}
	return nil
}

// agreedView reports whether all connected brokers say the same, and list just themselves.
func (l *lab) agreedView() (agreed view, ok bool) {
	connected := l.brokers.where(health.connected)
	for _, id := range connected {
		v, active, err := l.viewOf(id)
		if err != nil || !slices.Equal(active, connected) || agreed != nil && !v.equal(agreed) {
			return nil, false
		}
		agreed = v
	}
	return agreed, true
}

// currentView is nil if no broker is in touch with the controller.
func (l *lab) currentView() view {
	for _, id := range l.brokers.where(health.connected) {
		if v, _, err := l.viewOf(id); err == nil {
			return v
		}
	}
	return nil
}

// listOffset returns the latest offset for the timestamp -1, and the earliest for -2.
func (l *lab) listOffset(p partition, broker int32, timestamp int64) (offset int64, refusal int16) {
	return l.listOffsetAs(consumerID, p, broker, timestamp)
}

// A request's replica id says who asks. Followers answer a debugger too.
const (
	consumerID = -1
	debuggerID = -2
)

func (l *lab) listOffsetAs(asker int32, p partition, broker int32, timestamp int64) (offset int64, refusal int16) {
	query := kmsg.NewListOffsetsRequestTopicPartition()
	query.Partition, query.Timestamp = p.index, timestamp
	response, err := call[*kmsg.ListOffsetsResponse](l.target, broker, &kmsg.ListOffsetsRequest{
		Version: 7, ReplicaID: asker,
		Topics: []kmsg.ListOffsetsRequestTopic{{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{query}}},
	})
	l.check(err)
	return response.Topics[0].Partitions[0].Offset, response.Topics[0].Partitions[0].ErrorCode
}

// fetch reads what a consumer gets from the start of a log. Kafka gives one segment at a time.
func (l *lab) fetch(p partition, broker int32, isolation int8) kmsg.FetchResponseTopicPartition {
	start, _ := l.listOffset(p, broker, -2)
	all := l.fetchFrom(p, broker, isolation, start)
	for got := batch.Split(all.RecordBatches); len(got) > 0 && got[len(got)-1].Last+1 < all.HighWatermark; {
		more := l.fetchFrom(p, broker, isolation, got[len(got)-1].Last+1)
		all.RecordBatches, got = slices.Concat(all.RecordBatches, more.RecordBatches), batch.Split(more.RecordBatches)
		all.AbortedTransactions = append(all.AbortedTransactions, more.AbortedTransactions...)
	}
	return all
}

func (l *lab) fetchFrom(p partition, broker int32, isolation int8, offset int64) kmsg.FetchResponseTopicPartition {
	from := kmsg.NewFetchRequestTopicPartition()
	from.Partition, from.PartitionMaxBytes, from.FetchOffset = p.index, 1<<20, offset
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.IsolationLevel = 12, isolation
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic, Partitions: []kmsg.FetchRequestTopicPartition{from}}}
	response, err := call[*kmsg.FetchResponse](l.target, broker, request)
	l.check(err)
	return response.Topics[0].Partitions[0]
}

func decode(batches []byte) []record { return recordsOf(batch.Split(batches)) }

func recordsOf(batches []*batch.Batch) (records []record) {
	for _, b := range batches {
		if b.IsControl() {
			continue
		}
		corrupt := !b.PassesChecksum()
		if corrupt {
			b = batch.Split(b.Damage().Bytes)[0] // the same bit is flipped back
		}
		for _, r := range b.StoredRecords() {
			records = append(records, record{r.Offset, r.Timestamp, string(r.Key), string(r.Value), corrupt})
		}
	}
	return records
}

// lost are the acknowledged records that a log lacks.
func (l *lab) lost(p partition, log []record) []record {
	return slices.DeleteFunc(slices.Clone(l.acknowledged[p]), func(sent record) bool { return slices.ContainsFunc(log, sent.same) })
}

// same tells a record by what its producer sent, wherever it was stored.
func (r record) same(other record) bool {
	r.offset, r.corrupt = other.offset, other.corrupt
	return r == other
}

// showPartitions observes each partition that has changed since it was last shown.
func (l *lab) showPartitions() {
	v := l.currentView()
	for _, p := range l.partitions {
		var fields []string
		state, known := v[p]
		if known {
			fields = append(fields, state.String())
		}
		l.show(p, append(fields, l.contents(p, state.leader)...))
	}
}

func (l *lab) show(p partition, fields []string) {
	if line := strings.Join(fields, " "); line != l.shown[p] {
		l.shown[p] = line
		l.observe("%v %s", p, line)
	}
}

func (s leadership) String() string {
	text := fmt.Sprintf("leader=%d epoch=%d isr=%s", s.leader, s.epoch, list(s.isr))
	if len(s.elr) > 0 {
		text += " elr=" + list(s.elr)
	}
	if len(s.lastKnown) > 0 {
		text += " last-known=" + list(s.lastKnown)
	}
	return text
}

// contents describes the logs on brokers 1 to 3, and what a consumer gets from the leader.
func (l *lab) contents(p partition, leader int32) []string {
	var logs [3]string
	var leaders []record
	for _, id := range l.replicas[p] {
		log := l.target.stored(p, id)
		if logs[id-1] = values(log); id == leader {
			leaders = log
		}
	}
	fields := []string{"logs=" + strings.Join(logs[:], "|")}
	if leader <= 0 || !l.brokers[leader].answers() {
		return fields
	}
	fetched := l.fetch(p, leader, 0)
	latest, refusal := l.listOffset(p, leader, -1)
	fields = append(fields, "read="+unless(fetched.ErrorCode, values(decode(fetched.RecordBatches))), "latest="+unless(refusal, latest))
	return append(fields, l.damage(p, leaders)...)
}

func (l *lab) damage(p partition, log []record) (fields []string) {
	if lost := l.lost(p, log); len(lost) > 0 {
		fields = append(fields, "lost="+values(lost))
	}
	if copies := duplicates(log); len(copies) > 0 {
		fields = append(fields, "duplicated="+values(copies))
	}
	return fields
}

// duplicates are the records that an earlier one is the same as.
func duplicates(log []record) (copies []record) {
	for i, r := range log {
		if slices.ContainsFunc(log[:i], r.same) {
			copies = append(copies, r)
		}
	}
	return copies
}

// unless spells a value, or the error that came in its place.
func unless(refusal int16, value any) string {
	if refusal != code.None {
		return code.Name(refusal)
	}
	return fmt.Sprint(value)
}

func values(records []record) string {
	texts := make([]string, len(records))
	for i, r := range records {
		if texts[i] = r.value; r.corrupt {
			texts[i] += "!"
		}
	}
	return list(texts)
}

func list[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return cmp.Or(strings.Join(texts, ","), "none")
}
