package timeline

import (
	"encoding/hex"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/trace"
)

// Limits on the records whose keys and values a page holds.
const (
	recordsPerFinding = 16
	openedFindings    = 100
	shownOfFinding    = 2000 // bytes, of the first record of those
	recordsPerLog     = 200
	recordsPerPage    = 20_000
	decodedBytes      = 32 << 20
	shownInPage       = 100 // bytes of a key or value
)

// Record is a record as text.
type Record struct {
	TopicID int64   `json:"topicId,omitempty"`
	Offset  int64   `json:"offset"`
	Epoch   int32   `json:"epoch"`
	Key     *string `json:"key"`
	Value   *string `json:"value"`
	// Marker is "commit" or "abort" for the end of a transaction.
	Marker string `json:"marker,omitempty"`
}

func recordOf(b *batch.Batch, r batch.Record, limit int) Record {
	shown := Record{Offset: r.Offset, Epoch: b.LeaderEpoch()}
	if m, ok := b.Marker(); !ok {
		shown.Key, shown.Value = asText(r.Key, limit), asText(r.Value, limit)
	} else if shown.Marker = "abort"; m.Commit {
		shown.Marker = "commit"
	}
	return shown
}

// asText gives the start of some bytes, in hexadecimal if they are not text.
func asText(data []byte, limit int) *string {
	if data == nil {
		return nil
	}
	start := data[:min(len(data), limit)]
	text := strings.ToValidUTF8(string(start), "")
	if !utf8.Valid(data) || slices.Contains(start, 0) {
		text = "0x" + hex.EncodeToString(start)
	}
	if len(data) > limit {
		text += "…"
	}
	return &text
}

func batchesFrom(batches []*batch.Batch, offset int64) []*batch.Batch {
	return batches[sort.Search(len(batches), func(i int) bool { return batches[i].Last >= offset }):]
}

// storedLog is some batches of a partition, which never change.
type storedLog struct {
	name    trace.Partition
	topicID metadata.TopicID
	batches []*batch.Batch
}

func storedLogs(c *core.Cluster) (logs []storedLog) {
	for _, topic := range c.Metadata().Topics() {
		if metadata.IsInternal(topic.Name) {
			continue
		}
		for index, state := range topic.Partitions {
			for _, id := range state.Replicas {
				if _, batches, _ := c.Replica(topic.Name, int32(index), id); len(batches) > 0 { // a removed broker has none
					logs = append(logs, storedLog{trace.Partition{Topic: topic.Name, Index: int32(index)}, topic.ID, batches})
				}
			}
		}
	}
	return logs
}

// sampler chooses records for a page, within its limits.
type sampler struct {
	*run
	codec   serde.Codec
	taken   map[recordID]bool
	decoded map[*batch.Batch][]batch.Record
	bytes   int
}

type recordID struct {
	topicID      metadata.TopicID
	index, epoch int32
	offset       int64
}

// addRecords takes those that findings name, then the removed ones, and then the end of each log.
func (r *run) addRecords(from *Snapshot) {
	s := sampler{run: r, codec: from.codec, taken: map[recordID]bool{}, decoded: map[*batch.Batch][]batch.Record{}}
	var removed []storedLog
	for _, gone := range from.history.Removed {
		removed = append(removed, storedLog{gone.Partition, gone.TopicID, []*batch.Batch{gone.Batch}})
	}
	byName := map[trace.Partition][]storedLog{}
	for _, log := range slices.Concat(from.logs, removed) {
		byName[log.name] = append(byName[log.name], log)
	}
	for i, f := range from.audit.Findings {
		for _, log := range byName[trace.Partition{Topic: f.Topic, Index: f.Partition}] {
			if f.Offset >= 0 && i < openedFindings {
				s.takeUpTo(shownOfFinding, log, f.Offset, f.Offset+1)
			}
			if f.Offset >= 0 {
				s.take(log, f.Offset-recordsPerFinding, f.Offset+recordsPerFinding)
			}
		}
	}
	for _, log := range removed {
		s.take(log, log.batches[0].Base, log.batches[0].Base+recordsPerFinding)
	}
	share := int64(min(recordsPerLog, max(1, recordsPerPage/max(1, len(byName)))))
	for _, log := range from.logs {
		end := log.batches[len(log.batches)-1].Last + 1
		s.take(log, end-share, end)
	}
}

func (s *sampler) take(log storedLog, from, to int64) { s.takeUpTo(shownInPage, log, from, to) }

func (s *sampler) takeUpTo(bytes int, log storedLog, from, to int64) {
	for _, b := range batchesFrom(log.batches, from) {
		if b.Base >= to || len(s.taken) >= recordsPerPage {
			return
		}
		for _, r := range s.decode(b) {
			if id := (recordID{log.topicID, log.name.Index, b.LeaderEpoch(), r.Offset}); from <= r.Offset && r.Offset < to &&
				!s.taken[id] {
				shown, p := recordOf(b, serde.Readable(s.codec, log.name.Topic, r), bytes), s.partition(log.name)
				shown.TopicID, s.taken[id] = s.topicNumber(log.topicID), true
				p.Records = append(p.Records, shown)
			}
		}
	}
}

func (s *sampler) decode(b *batch.Batch) []batch.Record {
	records, known := s.decoded[b]
	if !known && s.bytes < decodedBytes {
		records = b.StoredRecords()
		for _, r := range records {
			const overhead = 100
			s.bytes += overhead + len(r.Key) + len(r.Value)
		}
		s.decoded[b] = records
	}
	return records
}
