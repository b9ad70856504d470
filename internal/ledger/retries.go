package ledger

import (
	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/retries"
)

// retryAccount is a ledger as a retries.Account.
type retryAccount struct{ *Ledger }

func (a retryAccount) Lived() clock.Time                      { return a.Cluster.Now() - a.Cluster.Hidden() }
func (a retryAccount) Doubt(f audit.Finding)                  { a.settle(doubt(f)) }
func (a retryAccount) Blind(what string, kinds ...audit.Kind) { a.blind(what, kinds...) }

// retryLogs is a partition as retries.Logs.
type retryLogs struct{ *Partition }

func (p retryLogs) Before(written, other retries.Place) bool {
	return tip{p.branches[written.Epoch], written.First}.holds(placeOf(other).stretch)
}

func (p retryLogs) Batch(at retries.Place) *batch.Batch {
	replicas, _ := p.ledger.Cluster.Replicas(p.key)
	for _, r := range replicas {
		if from := r.Log.From(at.First); len(from) > 0 && placeOf(at).is(from[0]) {
			return from[0]
		}
	}
	return nil
}

func (s stretch) is(b *batch.Batch) bool {
	return b.Base == s.first && b.LeaderEpoch() == s.epoch && int(b.Count()) == s.size()
}

func placeOf(at retries.Place) place {
	if at.Partition == nil {
		return place{}
	}
	return place{at.Partition.Logs.(retryLogs).Partition, stretch{at.Epoch, at.First, at.End}}
}

func (at place) forRetries() retries.Place {
	return retries.Place{Partition: &at.retries, Epoch: at.epoch, First: at.first, End: at.end}
}
