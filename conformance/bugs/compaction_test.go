//go:build clients

package bugs

import (
	"net/http/httptest"
	"testing"
)

// https://github.com/segmentio/kafka-go/issues/423: compaction removes the last record of a batch, which
// still spans its offset. v0.4.27 asks for that offset and gets the same batch, for ever.
func TestKafkaGoStopsInACompactedTopic(t *testing.T) {
	eachClientVersion(t, "kafka-go-423", func(t *testing.T, r clientVersion) {
		c := startCluster(t, "cleanup.policy=compact")
		control := httptest.NewServer(c.Handler())
		defer control.Close()
		r.expect("read", r.run(append([]string{control.URL}, c.Addrs()...)...), "a@0 b@1 stuck", "a@0 b@1 c@3 z@4")
	})
}
