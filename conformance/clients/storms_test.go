//go:build clients

package clients

import (
	"flag"
	"testing"

	"github.com/ksim/ksim/conformance/internal/serve"
)

var outages = flag.Bool("outages", false, "also let each client live through outages, which takes minutes")

// A producer and a consumer wait out each outage in real time, with their own back-off.
func TestLivingThroughAnOutageIsNoRetryStorm(t *testing.T) {
	if !*outages {
		t.Skip("it needs -outages")
	}
	for name, outage := range map[string][2]string{
		"a dead leader":    {"kill 1", "start 1"},
		"and a slow link":  {"latency all clients 20ms\nkill 1", "heal\nstart 1"},
		"no broker":        {"stop all", "start all"},
		"too few replicas": {"stop 2 3", "start 2 3"},
		"an offline disk":  {"fail-disk 1 2 3", "kill all\nstart all"},
		"a stale broker":   {"freeze-metadata 2 3\nelect orders/0 broker=2\nelect orders/1 broker=2", "heal"},
		"a loading group":  {"slow-load 1h\nmove-coordinator readers", "heal"},
		"refused fetches":  {"inject fetch error=KAFKA_STORAGE_ERROR", "heal"},
	} {
		t.Run(name, func(t *testing.T) {
			eachClient(t, func(t *testing.T, c client, cluster *serve.Cluster) {
				j := ordersJob(cluster)
				producer, member := start(t, c.produce, j), start(t, c.consume, j)
				member.await(len(producer.write("before")))
				cluster.Steps(outage[0])
				producer.send(0, "during") // whether the client gives up on it is its own affair
				cluster.Steps("sleep 8s", outage[1], "sleep 2s")
				cluster.Steps("expect audit retry-storms=0")
			})
		})
	}
}
