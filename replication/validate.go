package replication

import (
	"fmt"
	"math"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
)

// RecordFault is what is wrong with one record of a refused batch.
type RecordFault struct {
	Index  int32
	Reason string
}

// Prepare checks a client's batch against the topic's settings, and gives it the timestamp and the
// codec that they ask for. clusterMillis is the broker's time.
func Prepare(in *batch.Inspection, topic *config.Topic, clusterMillis int64) (*code.Error, []RecordFault) {
	b := in.Batch
	switch {
	case b.Base != 0:
		return code.Errorf(code.InvalidRecord, "a produced batch must start at offset 0, not %d", b.Base), nil
	case len(b.Bytes) > topic.MaxMessageBytes:
		return tooLarge(b, topic), nil
	case in.Content != nil:
		return in.Content, nil
	case b.Codec() != batch.Uncompressed && in.LargestRecord > topic.MaxRecordBytes:
		return code.Errorf(code.InvalidRecord,
			"a record inflates to %d bytes, and max.decompressed.message.bytes is %d", in.LargestRecord,
			topic.MaxRecordBytes), nil
	}
	if err, faults := checkRecords(in, topic, clusterMillis-b.Skew.Milliseconds()); err != nil {
		return err, faults
	}

	if topic.Compression != "producer" {
		if codec, _ := batch.CodecByName(topic.Compression); codec != b.Codec() {
			if err := b.Recompress(codec); err != nil {
				return code.Errorf(code.UnknownServerError, "%v", err), nil
			}
		}
	}
	if topic.LogAppendTime {
		b.SetMaxTimestamp(clusterMillis, true)
		b.Skew = 0
	} else {
		b.SetMaxTimestamp(max(in.MaxTimestamp, -1), false)
	}
	return CheckSize(b, topic), nil
}

// CheckSize refuses a batch that the topic cannot store.
func CheckSize(b *batch.Batch, topic *config.Topic) *code.Error {
	switch {
	case len(b.Bytes) > topic.MaxMessageBytes:
		return tooLarge(b, topic)
	case len(b.Bytes) > topic.SegmentBytes:
		return code.Errorf(code.RecordListTooLarge, "the batch has %d bytes, and segment.bytes is %d",
			len(b.Bytes), topic.SegmentBytes)
	}
	return nil
}

func tooLarge(b *batch.Batch, topic *config.Topic) *code.Error {
	return code.Errorf(code.MessageTooLarge, "the batch has %d bytes, and max.message.bytes is %d",
		len(b.Bytes), topic.MaxMessageBytes)
}

// checkRecords judges timestamps by the producer's own clock, which skipped time does not move.
func checkRecords(in *batch.Inspection, topic *config.Topic, producerMillis int64) (*code.Error, []RecordFault) {
	earliest, latest := int64(math.MinInt64), int64(math.MaxInt64)
	if !topic.LogAppendTime {
		earliest = producerMillis - topic.TimestampBefore
		latest = producerMillis + min(topic.TimestampAfter, math.MaxInt64-producerMillis)
	}
	claimsAppendTime := in.Batch.HasLogAppendTime() && (topic.LogAppendTime || in.MaxTimestamp == -1)
	if (!topic.Compact || !in.HasNullKey) && !claimsAppendTime && in.MinTimestamp >= earliest &&
		in.MaxTimestamp <= latest {
		return nil, nil
	}

	verdict := code.InvalidRecord
	var faults []RecordFault
	in.EachAsSent(func(index int32, r batch.Record) {
		var reason string
		switch {
		case topic.Compact && r.Key == nil:
			reason = "a compacted topic needs a key on every record"
		case claimsAppendTime:
			verdict, reason = code.InvalidTimestamp, "only the broker may mark a batch as LogAppendTime"
		case r.Timestamp != -1 && (r.Timestamp < earliest || r.Timestamp > latest):
			verdict, reason = code.InvalidTimestamp, fmt.Sprintf("timestamp %d is outside the allowed %d to %d",
				r.Timestamp, earliest, latest)
		default:
			return
		}
		faults = append(faults, RecordFault{Index: index, Reason: reason})
	})
	return code.Errorf(verdict, "%d records were refused, the first because %s", len(faults), faults[0].Reason), faults
}
