package node

import "github.com/ksim/ksim/internal/code"

// storage keeps a cluster's records within its limit.
type storage struct {
	// claimed is the last count, and all that was offered since. So the logs are counted only near the limit.
	claimed int64
	full    bool
}

// MakeRoom refuses bytes that would pass the cluster's limit, with an error that clients do not retry, so that they
// fail at once. It also refuses those for which the store has no room.
func (n *Node) MakeRoom(size int) *code.Error {
	s, limit := &n.set.storage, n.set.MaxStoredBytes
	if s.claimed+int64(size) > limit {
		s.claimed = n.set.storedBytes()
	}
	if s.claimed+int64(size) <= limit {
		if store := n.set.Store; store != nil {
			if err := store.Room(size); err != nil {
				return n.refuseWrite(code.Errorf(code.KafkaStorageError, "%v", err))
			}
		}
		s.claimed, s.full = s.claimed+int64(size), false
		return nil
	}
	return n.refuseWrite(code.Errorf(code.PolicyViolation, "the cluster would store more than ksim's limit of %d "+
		"bytes; set retention.bytes, or raise the limit with --max-stored-bytes or broker.MaxStoredBytes", limit))
}

// refuseWrite tells the user of the first in a row.
func (n *Node) refuseWrite(err *code.Error) *code.Error {
	if s := &n.set.storage; !s.full {
		s.full = true
		n.Notice("refuses a write: %s", err.Message)
	}
	return err
}

// storedBytes counts the largest replica of each partition, since replicas share their batches.
func (s *Set) storedBytes() (total int64) {
	largest := map[Key]int64{}
	for _, n := range s.list {
		for _, part := range n.Replicas.List {
			if excess := part.Log.Size() - largest[part.Key]; excess > 0 {
				largest[part.Key] += excess
				total += excess
			}
		}
	}
	return total
}
