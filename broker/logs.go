package broker

import (
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Compact rolls and cleans a compacted topic now, on every replica whose broker runs.
func (c *Cluster) Compact(topic string) error { return c.do("compact", grammar.Word(topic)) }

// Trim deletes the records before an offset, as DeleteRecords does. The offset is at most the high
// watermark, for which -1 stands.
func (c *Cluster) Trim(topic string, partition int32, offset int64) error {
	return c.do("trim", partitionWord(topic, partition), grammar.Word(offset))
}

// Recreate deletes a topic and creates it again: empty, with the same replicas and settings, and a new id.
func (c *Cluster) Recreate(topic string) error { return c.do("recreate", grammar.Word(topic)) }
