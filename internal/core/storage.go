package core

import (
	"cmp"

	"github.com/ksim/ksim/internal/code"
)

// DefaultMaxStoredBytes limits the records in all logs, unless the options say otherwise.
const DefaultMaxStoredBytes = 8 << 30

// storage keeps a cluster's records within its limit.
type storage struct {
	// claimed is the last count, and all that was offered since. So the logs are counted only near the limit.
	claimed int64
	full    bool
}

// makeRoom refuses bytes that would pass the limit. Clients do not retry its error, so they fail at once.
func (c *Cluster) makeRoom(broker int32, size int) *code.Error {
	s, limit := &c.storage, cmp.Or(c.options.MaxStoredBytes, DefaultMaxStoredBytes)
	if s.claimed+int64(size) > limit {
		s.claimed = c.storedBytes()
	}
	if s.claimed+int64(size) <= limit {
		s.claimed, s.full = s.claimed+int64(size), false
		return nil
	}
	err := code.Errorf(code.PolicyViolation, "the cluster would store more than ksim's limit of %d bytes; "+
		"set retention.bytes, or raise the limit with --max-stored-bytes or broker.MaxStoredBytes", limit)
	if !s.full {
		s.full = true
		c.Notice(broker, "refuses a write: %s", err.Message)
	}
	return err
}

// storedBytes counts the largest replica of each partition, since replicas share their batches.
func (c *Cluster) storedBytes() (total int64) {
	largest := map[partitionKey]int64{}
	for _, n := range c.nodes {
		for _, part := range n.replicas.list {
			if excess := part.log.Size() - largest[part.key]; excess > 0 {
				largest[part.key] += excess
				total += excess
			}
		}
	}
	return total
}
