package metrics

import (
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/quota"
)

// quotaResources are the types of Kafka's MBeans for the byte rates.
var quotaResources = map[string]string{quota.ProduceBytes: "Produce", quota.FetchBytes: "Fetch"}

func writeQuotas(out *strings.Builder, c *core.Cluster, answers map[int32]bool) {
	type view = core.MeterView
	var meters []sample[view]
	for _, m := range c.Meters() {
		if answers[m.Broker] {
			meters = append(meters, labelled(m, "broker", m.Broker, "clientId", m.Account.ID,
				"resource", quotaResources[m.Quota], "user", m.Account.User))
		}
	}
	if meters == nil {
		return
	}
	gauge(out, "kafka_server_quota_byte_rate", "Bytes per second that count against the quota.", meters,
		func(m view) int64 { return m.BytesPerSecond })
	gauge(out, "kafka_server_quota_throttle_time", "The mean of the recent throttle times, in milliseconds.", meters,
		func(m view) int64 { return m.ThrottleMillis })
}
