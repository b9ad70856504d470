package core

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/release"
)

// The first versions that carry record batches. Kafka 4.0 dropped those before them.
const (
	firstProduceOfBatches = 3
	firstFetchOfBatches   = 4
)

// Versions returns the versions at which brokers accept an API, if they serve it.
func (c *Cluster) Versions(key int16) (versions release.Range, served bool) {
	a := &apis[key]
	if c.release.APIs == nil || a.handle == nil {
		return release.Range{Min: a.min, Max: a.max}, a.handle != nil
	}
	versions, served = c.release.APIs[key]
	return versions, served
}

// features returns the features of the release that the cluster stands in for.
func (c *Cluster) features() []feature {
	if c.release.Features == nil {
		return features
	}
	var known []feature
	for _, f := range features {
		if levels, ok := c.release.Features[f.name]; ok {
			f.min, f.max, f.level = levels.Min, levels.Max, levels.Level
			known = append(known, f)
		}
	}
	return known
}

func (c *Cluster) startsWith(name string) bool {
	return slices.ContainsFunc(c.features(), func(f feature) bool { return f.name == name && f.level > 0 })
}

// needsZooKeeper tells the requests that Kafka 3 advertises, but can answer only with ZooKeeper.
func needsZooKeeper(request kmsg.Request) bool {
	return request.GetVersion() == 0 && (request.Key() == kmsg.OffsetCommit.Int16() || request.Key() == kmsg.OffsetFetch.Int16())
}

// oldStyleOffsets answers ListOffsets v0, which lists places to start from, latest first: the
// offset that was found or else the high watermark, and the log start.
func (p *process) oldStyleOffsets(topic string, asked kmsg.ListOffsetsRequestTopicPartition, found int64) []int64 {
	part, _ := p.replica(p.image.Topic(topic), asked.Partition, anyEpoch)
	if found < 0 {
		found = part.log.HighWatermark()
	}
	offsets := slices.Compact([]int64{found, part.log.Start()})
	return offsets[:min(len(offsets), max(0, int(asked.MaxNumOffsets)))]
}

func (r Records) appendMessageSet(data []byte, fetchVersion int16) []byte {
	format := int8(min(fetchVersion/2, 1))
	for _, b := range r.Batches {
		data = b.AppendMessageSet(data, format)
	}
	// Kafka fixes the size before it converts, and fills the rest with the start of a message that is too long.
	if rest := r.Size() - len(data); rest > 0 {
		const noOffset, leastBatchSize = math.MaxUint64, 61
		filler := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, noOffset), uint32(max(rest+1, leastBatchSize)))
		data = append(data, append(filler, make([]byte, rest)...)[:rest]...)
	}
	return data
}
