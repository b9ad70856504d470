package broker_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

func TestOnlyALoadBalancerLeadsAClientBackToBrokersThatHaveAllMoved(t *testing.T) {
	for balanced, option := range map[bool]broker.Option{true: broker.LoadBalancer(), false: {}} {
		synctest.Test(t, func(t *testing.T) {
			c := broker.Start(t, option, broker.InMemory(), broker.Topic("orders"))
			client, err := kgo.NewClient(kgo.SeedBrokers(c.Bootstrap()...), kgo.Dialer(c.Dial),
				kgo.DefaultProduceTopic("orders"))
			wantCause(t, err, nil)
			defer client.Close()
			mustProduce(t, client, "a")
			c.Readdress(1, 2, 3)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			client.Produce(ctx, kgo.StringRecord("b"), nil)
			equal(t, "found its way", client.Flush(ctx) == nil && c.Audit().Acknowledged == 2, balanced)
		})
	}
}

func TestALoadBalancerTakesTheHealthyBrokersInTurn(t *testing.T) {
	c := broker.Start(t, broker.LoadBalancer(), broker.Brokers(5), broker.ManualClock())
	address := c.Bootstrap()[0]
	c.Run(t.Context(), "reset\nkill 1\npause 3\nblackhole 5")
	for range 4 {
		dialRaw(t, address).roundTrip(metadataRequest())
	}
	c.Run(t.Context(), "expect requests broker=2 count=2\nexpect requests broker=4 count=2")
	equal(t, "traced", strings.Count(c.Trace(100), "by way of the load balancer"), 4)
	c.Kill(2, 4)
	dialRaw(t, address).wantClosed()
	equal(t, "bootstrap", c.Bootstrap(), []string{address})
}
