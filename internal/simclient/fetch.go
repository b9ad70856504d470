package simclient

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

const (
	fetchWait         = 500 * time.Millisecond
	partitionMaxBytes = 1 << 20
	unplaced          = -1
)

// cursor is a consumer's place in one partition.
type cursor struct {
	partition int32
	// position is the next offset to poll, and epoch the leader epoch of the record before it.
	position int64
	epoch    int32
	// awaitsCommitted says that the group has yet to be asked where to start.
	awaitsCommitted bool

	buffer []Record
	// beyond is the position after the buffer, which can be past offsets that hold no record.
	beyond      int64
	beyondEpoch int32

	// readable is the high watermark or, for read_committed, the last stable offset. end is the lowest
	// that it has been since the cursor was placed, or -1.
	readable, end int64
	asking        bool
	retry         backoff
}

func (cur *cursor) take(most int) []Record {
	n := min(most, len(cur.buffer))
	if n == 0 {
		return nil
	}
	records := cur.buffer[:n]
	cur.position, cur.epoch = records[n-1].Offset+1, records[n-1].LeaderEpoch
	if cur.buffer = cur.buffer[n:]; len(cur.buffer) == 0 {
		cur.position, cur.epoch = cur.beyond, cur.beyondEpoch
	}
	return records
}

// fetch sends each idle leader one request for the partitions that have nothing buffered.
func (c *Consumer) fetch() {
	var leaders []*link
	waiting := map[*link][]*cursor{}
	for _, cur := range c.cursors {
		if c.fatal != code.None || cur.asking || cur.awaitsCommitted || len(cur.buffer) > 0 || !c.reached(cur.retry.until) {
			continue
		}
		if cur.position == unplaced && c.settings.Reset == ResetNone {
			c.fatal = code.OffsetOutOfRange
			c.wake()
			return
		}
		l, obstacle := c.leaderLink(c.source, cur.partition)
		if l == nil {
			c.obstacle = obstacle
		} else if len(l.calls) == 0 {
			if waiting[l] = append(waiting[l], cur); len(waiting[l]) == 1 {
				leaders = append(leaders, l)
			}
		}
	}
	for _, l := range leaders {
		if lost := slices.DeleteFunc(slices.Clone(waiting[l]),
			func(cur *cursor) bool { return cur.position != unplaced }); len(lost) > 0 {
			c.listOffsets(l, lost)
		} else {
			c.fetchFrom(l, waiting[l])
		}
	}
}

func (c *Consumer) listOffsets(l *link, cursors []*cursor) {
	asked := kmsg.ListOffsetsRequestTopic{Topic: c.source.name}
	for _, cur := range cursors {
		cur.asking = true
		asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{
			Partition: cur.partition, CurrentLeaderEpoch: c.source.leaders[cur.partition].epoch,
			Timestamp: int64(c.settings.Reset),
		})
	}
	request := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, IsolationLevel: c.isolationLevel(),
		Topics: []kmsg.ListOffsetsRequestTopic{asked}}
	ask(l, request, func(response *kmsg.ListOffsetsResponse, failure int16) {
		if c.allAnswered(cursors, failure) {
			for _, t := range response.Topics {
				for _, p := range t.Partitions {
					if cur := cursorOf(cursors, p.Partition); p.ErrorCode == code.None {
						cur.position = p.Offset
					} else {
						c.refused(cur, p.ErrorCode)
					}
				}
			}
		}
	})
}

func cursorOf(cursors []*cursor, partition int32) *cursor {
	return cursors[slices.IndexFunc(cursors, func(cur *cursor) bool { return cur.partition == partition })]
}

// allAnswered ends the cursors' wait, and reports whether their request as a whole succeeded.
func (c *Consumer) allAnswered(cursors []*cursor, failure int16) bool {
	for _, cur := range cursors {
		if cur.asking = false; failure != code.None {
			c.refused(cur, failure)
		}
	}
	return failure == code.None
}

func (c *Consumer) refused(cur *cursor, refusal int16) {
	cur.retry.fail(c.now(), retryBackoff)
	switch refusal {
	case code.OffsetOutOfRange:
		cur.position, cur.epoch, cur.end, c.obstacle = unplaced, -1, -1, refusal
	case code.FencedLeaderEpoch, code.UnknownServerError: // a reader's position survives them
		c.stale, c.obstacle = true, refusal
	default:
		c.stale = true
		c.stumble(refusal)
	}
}

func (c *Consumer) fetchFrom(l *link, cursors []*cursor) {
	asked, wait := kmsg.FetchRequestTopic{Topic: c.source.name}, fetchWait
	for _, cur := range cursors {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.PartitionMaxBytes = cur.partition, c.source.leaders[cur.partition].epoch,
			partitionMaxBytes
		if p.FetchOffset = cur.position; cur.epoch < p.CurrentLeaderEpoch {
			p.LastFetchedEpoch = cur.epoch // only a new leader is checked for truncation
		}
		asked.Partitions, cur.asking = append(asked.Partitions, p), true
		if cur.end < 0 {
			wait = 0 // it has yet to learn where the partition ends
		}
	}
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MinBytes, request.MaxWaitMillis, request.Topics = 12, 1, int32(wait.Milliseconds()),
		[]kmsg.FetchRequestTopic{asked}
	request.IsolationLevel = c.isolationLevel()
	due := c.now() + wait
	l.send(request, c.requestTimeout, onReply(func(reply core.Reply, failure int16) {
		response, _ := reply.Body.(*kmsg.FetchResponse)
		if failure == code.None {
			failure = response.ErrorCode
		}
		if c.allAnswered(cursors, failure) {
			c.fetched(cursors, response, reply.Records, due)
		}
	}))
}

func (c *Consumer) fetched(cursors []*cursor, response *kmsg.FetchResponse, records []core.Records, due clock.Time) {
	empty := !slices.ContainsFunc(records, func(r core.Records) bool { return len(r.Batches) > 0 })
	for _, t := range response.Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			var data core.Records
			if len(records) > 0 {
				data, records = records[0], records[1:]
			}
			switch cur := cursorOf(cursors, p.Partition); {
			case p.ErrorCode != code.None:
				c.refused(cur, p.ErrorCode)
			case p.DivergingEpoch.EndOffset >= 0:
				c.truncated(cur, p.DivergingEpoch)
			default:
				if cur.readable = p.HighWatermark; c.settings.ReadCommitted {
					cur.readable = p.LastStableOffset
				}
				c.witness.Fetched(cur.partition, cur.position, data.Batches)
				cur.fill(c.untilDamage(data.Batches), p.AbortedTransactions)
				if cur.retry = (backoff{}); empty && c.now() < due {
					cur.retry.until = c.now() + retryBackoff // or no time would pass between attempts
				}
			}
		}
	}
}

// untilDamage returns the batches before the first that fails its checksum. That one ends the consumer when it is
// the next to be read.
func (c *Consumer) untilDamage(batches []*batch.Batch) []*batch.Batch {
	i := slices.IndexFunc(batches, func(b *batch.Batch) bool { return !b.PassesChecksum() })
	if i < 0 {
		return batches
	}
	if i == 0 {
		c.fatal = code.CorruptMessage
	}
	return batches[:i]
}

// truncated goes back to where the leader's log last agrees with what the consumer has read.
func (c *Consumer) truncated(cur *cursor, agreed kmsg.FetchResponseTopicPartitionDivergingEpoch) {
	if agreed.EndOffset < cur.position && c.settings.Reset == ResetNone {
		c.fatal = code.OffsetOutOfRange
		return
	}
	cur.position, cur.epoch, cur.end = min(cur.position, agreed.EndOffset), agreed.Epoch, -1
}

func (cur *cursor) fill(batches []*batch.Batch, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) {
	if cur.end < 0 || cur.readable < cur.end {
		cur.end = cur.readable
	}
	cur.beyond, cur.beyondEpoch = cur.position, cur.epoch
	if n := len(batches); n > 0 {
		cur.beyond, cur.beyondEpoch = batches[n-1].Last+1, batches[n-1].LeaderEpoch()
	}
	for _, b := range Visible(batches, aborted) {
		for _, r := range b.StoredRecords() {
			if r.Offset >= cur.position {
				cur.buffer = append(cur.buffer, Record{r, cur.partition, b.LeaderEpoch(), nil})
			}
		}
	}
	if len(cur.buffer) == 0 {
		cur.position, cur.epoch = cur.beyond, cur.beyondEpoch
	}
}
