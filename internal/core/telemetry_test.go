package core_test

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

func TestTelemetryIsAdvertisedOnlyWithAReporter(t *testing.T) {
	advertised := func(l *lab) bool {
		return slices.ContainsFunc(ask[*kmsg.ApiVersionsResponse](l.dial(1), &kmsg.ApiVersionsRequest{}).ApiKeys,
			func(api kmsg.ApiVersionsResponseApiKey) bool { return api.ApiKey == kmsg.PushTelemetry.Int16() })
	}
	l := newLab(t)
	l.equal("by default", advertised(l), false)
	l.equal("with a reporter", advertised(newLab(t, "metric.reporters=com.example.Reporter")), true)
}

func TestAClientMayPushTelemetryOnceInEachInterval(t *testing.T) {
	l := newLab(t)
	c := l.dial(1)
	got := ask[*kmsg.GetTelemetrySubscriptionsResponse](c, &kmsg.GetTelemetrySubscriptionsRequest{})
	push := &kmsg.PushTelemetryRequest{ClientInstanceID: got.ClientInstanceID, SubscriptionID: got.SubscriptionID}
	for range 2 {
		l.wantCode(ask[*kmsg.PushTelemetryResponse](c, push).ErrorCode, code.None)
		l.skip(time.Duration(got.PushIntervalMillis-1) * time.Millisecond)
		l.wantCode(ask[*kmsg.PushTelemetryResponse](c, push).ErrorCode, code.ThrottlingQuotaExceeded)
		l.skip(time.Millisecond)
	}
}
