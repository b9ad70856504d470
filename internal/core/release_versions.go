package core

import (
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

// needsZooKeeper tells the requests that Kafka 3 advertises, but can answer only with ZooKeeper.
func needsZooKeeper(request kmsg.Request) bool {
	return request.GetVersion() == 0 && (request.Key() == kmsg.OffsetCommit.Int16() || request.Key() == kmsg.OffsetFetch.Int16())
}
