package adminapi

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

var getTelemetrySubscriptionsAPI = &frontend.API{
	Key:        kmsg.GetTelemetrySubscriptions,
	Versions:   frontend.Versions(0, 0),
	Shape:      protocol.NoNames,
	Permission: frontend.Anyone(),
	Handler:    frontend.Handle(getTelemetrySubscriptions),
	Advertised: hasReporter,
}

var pushTelemetryAPI = &frontend.API{
	Key:        kmsg.PushTelemetry,
	Versions:   frontend.Versions(0, 0),
	Shape:      protocol.NoNames,
	Permission: frontend.Anyone(),
	Handler:    frontend.Handle(pushTelemetry),
	Advertised: hasReporter,
}

// hasReporter takes any class but Kafka's own for one that wants telemetry, since ksim cannot ask it.
func hasReporter(p *node.Process) bool {
	return slices.ContainsFunc(p.Setting("metric.reporters").List(), func(class string) bool {
		return class != "org.apache.kafka.common.metrics.JmxReporter"
	})
}

// telemetryCodecs are zstd, lz4, gzip and snappy, in Kafka's order of preference.
var telemetryCodecs = []int8{4, 3, 1, 2}

func getTelemetrySubscriptions(p *node.Process, r *frontend.Request, req *kmsg.GetTelemetrySubscriptionsRequest) {
	id := req.ClientInstanceID
	if id == (instanceID{}) {
		binary.BigEndian.PutUint64(id[:], p.Random.Uint64()>>1|1) // neither reserved, nor with a dash first in base64
		binary.BigEndian.PutUint64(id[8:], p.Random.Uint64())
	}
	client, now := instanceOf(r, id), p.Queue.Now()
	switch {
	case now >= client.dueAt:
		client.dueAt, client.mayPush = now+client.interval, true
	case p.Kafka.TelemetryForgetsRefusals,
		client.lastRefusal != code.UnknownSubscriptionID && client.lastRefusal != code.UnsupportedCompressionType:
		r.Answer(&kmsg.GetTelemetrySubscriptionsResponse{ErrorCode: code.ThrottlingQuotaExceeded})
		return
	}
	client.lastRefusal = code.None
	r.Answer(&kmsg.GetTelemetrySubscriptionsResponse{
		ClientInstanceID: id, SubscriptionID: client.subscriptionID, AcceptedCompressionTypes: telemetryCodecs,
		PushIntervalMillis: int32(client.interval.Milliseconds()), DeltaTemporality: true,
		TelemetryMaxBytes: int32(p.Setting("telemetry.max.bytes").Count()), RequestedMetrics: client.metrics,
	})
}

// pushTelemetry drops the metrics. Only the trace tells of them.
func pushTelemetry(p *node.Process, r *frontend.Request, req *kmsg.PushTelemetryRequest) {
	if id := req.ClientInstanceID; id == (instanceID{}) || id == (instanceID{15: 1}) {
		r.Answer(&kmsg.PushTelemetryResponse{ErrorCode: code.InvalidRequest})
		return
	}
	client := instanceOf(r, req.ClientInstanceID)
	client.lastRefusal = client.takePush(p, req)
	if client.terminating = req.Terminating; client.lastRefusal == code.None {
		p.Remark("gets %d bytes of telemetry from client %.200q", len(req.Metrics), r.ClientID)
	}
	r.Answer(&kmsg.PushTelemetryResponse{ErrorCode: client.lastRefusal})
}

func (c *instance) takePush(p *node.Process, req *kmsg.PushTelemetryRequest) (refusal int16) {
	switch now := p.Queue.Now(); {
	case c.terminating:
		return code.InvalidRequest
	case c.mayPush || now >= c.dueAt:
		c.dueAt, c.mayPush = now+c.interval, false
	case !req.Terminating:
		return code.ThrottlingQuotaExceeded
	}
	limit := p.Setting("telemetry.max.bytes").Count()
	switch {
	case req.SubscriptionID != c.subscriptionID:
		return code.UnknownSubscriptionID
	case req.CompressionType != 0 && !slices.Contains(telemetryCodecs, req.CompressionType):
		return code.UnsupportedCompressionType
	case len(req.Metrics) > limit:
		return code.TelemetryTooLarge
	case len(req.Metrics) == 0:
		return code.None
	case p.Kafka.TelemetryInflatesFreely:
		limit = math.MaxInt32
	}
	if !batch.Codec(req.CompressionType).InflatesWithin(req.Metrics, limit) {
		return code.InvalidRecord
	}
	return code.None
}
