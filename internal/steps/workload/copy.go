package workload

import (
	"fmt"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// CopyVerdict is how a copy differs from its input, by key and value, as a read_committed reader sees both.
type CopyVerdict struct {
	// Values are those of the copy's records.
	Values []string
	// Aborted records are visible although nobody asked to commit them, and Unexpected ones have no source.
	Missing, Duplicated, Aborted, Unexpected int
	// Withheld records, of either topic, are not readable yet.
	Withheld int
	// Examples describes the first few wrong records.
	Examples []string
}

// Problems is the sum of the counts.
func (v *CopyVerdict) Problems() int {
	return v.Missing + v.Duplicated + v.Aborted + v.Unexpected + v.Withheld
}

func (v *CopyVerdict) blame(count *int, fault string, r placedRecord) {
	const mostExamples = 10
	if *count++; len(v.Examples) < mostExamples {
		value := grammar.Shorten(string(r.Value))
		v.Examples = append(v.Examples, fmt.Sprintf("%s: %s offset %d, value %q", fault, r.in, r.Offset, value))
	}
}

// placedRecord is a record and where it is.
type placedRecord struct {
	batch.Record
	in grammar.PartitionName
}

// readCommittedTopic finds nothing in a topic that does not exist yet.
func readCommittedTopic(c *core.Cluster, topic string) (records []placedRecord, withheld int) {
	codec := c.Codec()
	for index := int32(0); ; index++ {
		v, err := c.ReadCommitted(topic, index)
		if err != nil {
			return records, withheld
		}
		for _, r := range v.Records() {
			r = serde.Readable(codec, topic, r)
			records = append(records, placedRecord{r, grammar.PartitionName{Topic: topic, Index: index}})
		}
		withheld += v.Withheld
	}
}

// JudgeCopy compares two topics of a cluster.
func (all *Set) JudgeCopy(c *core.Cluster, input, output string) *CopyVerdict {
	in, withheldIn := readCommittedTopic(c, input)
	out, withheldOut := readCommittedTopic(c, output)
	v := &CopyVerdict{Withheld: withheldIn + withheldOut}
	type content struct{ key, value string }
	owed := map[content]int{}
	for _, r := range in {
		if all.Intents.Forbids(r.Record) {
			v.blame(&v.Aborted, "aborted", r)
		} else {
			owed[content{string(r.Key), string(r.Value)}]++
		}
	}
	for _, r := range out {
		v.Values = append(v.Values, string(r.Value))
		same := content{string(r.Key), string(r.Value)}
		switch left, known := owed[same]; {
		case all.Intents.Forbids(r.Record):
			v.blame(&v.Aborted, "aborted", r)
		case !known:
			v.blame(&v.Unexpected, "unexpected", r)
		case left == 0:
			v.blame(&v.Duplicated, "duplicated", r)
		default:
			owed[same]--
		}
	}
	for _, r := range in {
		if same := (content{string(r.Key), string(r.Value)}); owed[same] > 0 {
			owed[same]--
			v.blame(&v.Missing, "missing", r)
		}
	}
	return v
}
