package broker_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

func TestAQuotaShowsInEveryView(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, importer := broker.Start(t, broker.InMemory(), broker.Topic("t")), broker.QuotaEntity{ClientID: "importer"}
		equal(t, "error", c.SetQuota(broker.QuotaEntity{ClientID: "*"}, "producer_byte_rate=1000"), nil)
		mustProduce(t, quotaClient(t, c), strings.Repeat("x", 15_000))
		equal(t, "error", c.WaitThrottled(t.Context(), importer), nil)
		all := c.Throttles()
		if len(all) != 1 || all[0].Count != 1 || all[0].Total.Truncate(time.Second) != 5*time.Second {
			t.Errorf("got %+v, want one throttle of 5 s", all)
		}
		metrics := httptest.NewRecorder()
		c.Handler().ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "http://localhost/metrics", nil))
		views := c.Status() + c.Trace(10) + metrics.Body.String()
		for _, want := range []string{
			"quota: client=* producer_byte_rate=1000",
			"throttled on broker 1 by producer_byte_rate user=ANONYMOUS client=importer (count: 1,",
			`broker 1 throttles Produce of client "importer" for 5.1`,
			`kafka_server_quota_byte_rate{broker="1",clientId="importer",resource="Produce",user=""} 151`,
		} {
			if !strings.Contains(views, want) {
				t.Errorf("no %q in:\n%s", want, views)
			}
		}
	})
}

func TestMutedWritesWithoutAcksAreNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.Topic("t"))
		equal(t, "error", c.SetQuota(broker.QuotaEntity{ClientID: "importer"}, "producer_byte_rate=1000"), nil)
		client := quotaClient(t, c, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
		for i := range 3 {
			mustProduce(t, client, strings.Repeat("x", 35_000+i))
		}
		client.Close()
		synctest.Wait()
		equal(t, "error", c.Run(t.Context(), "expect partition t/0 log-end=1"), nil)
		equal(t, "error", c.Run(t.Context(), "settle\nexpect partition t/0 log-end=3\nexpect audit lost=0"), nil)
	})
}

func quotaClient(t *testing.T, c *broker.Cluster, options ...kgo.Opt) *kgo.Client {
	return newClient(t, c, append(options, kgo.Dialer(c.Dial), kgo.ClientID("importer"), kgo.DefaultProduceTopic("t"),
		kgo.ProducerBatchCompression(kgo.NoCompression()))...)
}
