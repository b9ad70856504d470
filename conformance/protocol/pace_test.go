package protocol

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

// paceResults holds how long each job took on the newest Kafka.
const paceResults = "testdata/pace.txt"

// paced are jobs for franz-go that a quota slows down. Each prepares itself, and returns the part that is timed.
var paced = map[string]func(*pacer) func(){
	"produce-150kB-at-10kB/s": func(p *pacer) func() {
		p.limit("producer_byte_rate", 10_000)
		return func() { p.write(p.connect(kgo.ClientID(p.name)), 15, 10_000) }
	},
	"produce-300kB-at-10kB/s": func(p *pacer) func() {
		p.limit("producer_byte_rate", 10_000)
		return func() { p.write(p.connect(kgo.ClientID(p.name)), 30, 10_000) }
	},
	"consume-150kB-at-10kB/s": func(p *pacer) func() {
		p.limit("consumer_byte_rate", 10_000)
		p.write(p.admin, 15, 10_000)
		return func() {
			client := p.connect(kgo.ClientID(p.name), kgo.ConsumeTopics(p.name))
			for read := 0; read < 15; {
				fetches := client.PollFetches(p.t.Context())
				must(p.t, fetches.Err())
				read += fetches.NumRecords()
			}
		}
	},
	"move-6MB-from-a-leader-at-200kB/s": func(p *pacer) func() { return p.move("leader", "1", "200000", 2) },
	"move-6MB-to-a-follower-at-500kB/s": func(p *pacer) func() { return p.move("follower", "3", "500000", 3) },
	"connect-20-times-at-1/s": func(p *pacer) func() {
		p.set(resource{kmsg.ConfigResourceTypeBroker, "2"}, "max.connection.creation.rate", "1")
		time.Sleep(10 * time.Second) // for the connections of the set-up to leave the window
		return func() {
			for range 20 {
				must(p.t, p.connect(kgo.SeedBrokers(p.addrs[1])).Ping(p.t.Context()))
			}
		}
	},
}

// pacer is one job's way to a cluster. Its topic and its client id have its name.
type pacer struct {
	t     *testing.T
	name  string
	addrs []string
	dial  []kgo.Opt
	admin *kgo.Client
}

// timeJob creates a topic on broker 1, and runs a job.
func timeJob(t *testing.T, job string, addrs []string, dial ...kgo.Opt) time.Duration {
	p := &pacer{t: t, name: fmt.Sprintf("pace-%d-%x", *round, job), addrs: addrs, dial: dial}
	p.admin = p.connect()
	call(p, createTopics(7, newTopic(p.name, [][]int32{onlyFirst})))
	timed := paced[job](p)
	time.Sleep(2 * time.Second) // no request tells when a broker has acted on a setting
	began := time.Now()
	timed()
	return time.Since(began)
}

func (p *pacer) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(slices.Concat(p.dial, []kgo.Opt{
		kgo.SeedBrokers(p.addrs[0]), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0),
		kgo.DisableIdempotentWrite(),
	}, options)...)
	must(p.t, err)
	p.t.Cleanup(client.Close)
	return client
}

func call[R kmsg.Response](p *pacer, request interface {
	RequestWith(context.Context, kmsg.Requestor) (R, error)
}) R {
	response, err := request.RequestWith(p.t.Context(), p.admin)
	must(p.t, err)
	return response
}

func (p *pacer) limit(key string, value float64) {
	call(p, setQuota(key, value, entity("client-id", &p.name)))
}

func (p *pacer) set(r resource, name, value string) { call(p, r.set(name, value)) }

func (p *pacer) write(client *kgo.Client, count, size int) {
	for range count {
		must(p.t, client.ProduceSync(p.t.Context(), &kgo.Record{Topic: p.name, Value: make([]byte, size)}).FirstErr())
	}
}

// move throttles one side of replication on a broker, and adds a replica.
func (p *pacer) move(side, throttled, rate string, to int32) func() {
	t := topic{name: p.name}
	p.write(p.admin, 60, 100_000)
	p.set(t.settings(), side+".replication.throttled.replicas", "0:"+throttled)
	p.set(resource{kmsg.ConfigResourceTypeBroker, throttled}, side+".replication.throttled.rate", rate)
	return func() {
		call(p, t.reassign(0, []int32{1, to}))
		for len(call(p, t.reassignments()).Topics) > 0 {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// The clock of a synctest bubble makes ksim's times exact. Kafka's include its own latencies.
func TestQuotasSlowAClientAsKafkasDid(t *testing.T) {
	recorded := readResults(t, paceResults)
	for _, job := range slices.Sorted(maps.Keys(paced)) {
		t.Run(job, func(t *testing.T) {
			want, err := time.ParseDuration(recorded.get(job))
			must(t, err)
			synctest.Test(t, func(t *testing.T) {
				c := broker.Start(t, broker.InMemory())
				got := timeJob(t, job, c.Addrs(), kgo.Dialer(c.Dial))
				if t.Logf("%v, and %v on Kafka", got, want); (got - want).Abs() > want/5 {
					t.Error("the times differ by more than a fifth")
				}
			})
		})
	}
}
