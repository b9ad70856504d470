//go:build clients

// Package clients runs the same cases with each Kafka client against `ksim serve`.
package clients

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ksim/ksim/conformance/internal/serve"
)

// patience bounds every wait for a client.
const patience = 3 * time.Minute

var ksim serve.Binary

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "ksim")
	// The tests mostly wait for clients' timers, so more can run at once than there are cores.
	if err := errors.Join(err, flag.Set("test.parallel", "12")); err != nil {
		log.Fatal(err)
	}
	if ksim, err = serve.Build(dir); err == nil {
		m.Run()
	}
	if err := errors.Join(err, stopPrograms(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

// record is a record as a client saw it: acknowledged, or read.
type record struct {
	Partition int32
	Offset    int64
	Value     string
}

// command is one of these, for a role that takes it:
//
//	send    values to partition, and wait for them
//	copy    the next perCopy records to the topic "invoices", in a new transaction
//	commit  the transaction, with the offsets of what was copied
//	abort   it; no command follows
type command struct {
	verb      string
	partition int32
	values    []string
}

// job is what a producer or a consumer is to do.
type job struct {
	brokers []string
	topic   string
	group   string
	// protocol is the group protocol: "classic", "consumer" or "share".
	protocol  string
	isolation string
	codec     string
	acks      int
	// mechanism is that of SASL, if any. For OAUTHBEARER the secret is a token, and otherwise the password of user.
	mechanism, secret string
	// ca is the file of an authority, if the brokers speak TLS.
	ca string

	// commands is closed when the client is to finish. A consumer then commits and leaves its group.
	commands <-chan command
	report   func(record)
	log      io.Writer
}

// The client programs have these names too.
const (
	user            = "alice"
	transactionalID = "billing"
	invoices        = "invoices"
)

// finishing returns a context that ends when a consumer is to finish.
func (j job) finishing(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		<-j.commands
	}()
	return ctx
}

// role does a job. It returns an error if a write or a commit fails for good.
type role func(context.Context, job) error

// client has no transact if it has no transactions.
type client struct {
	name                       string
	codecs, mechanisms         []string
	produce, consume, transact role
}

var (
	allCodecs     = []string{"none", "gzip", "snappy", "lz4", "zstd"}
	allMechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"}
)

var matrix = []client{
	javaClient.client("java", allCodecs), // first, as it is the slowest to start
	librdkafka.client("librdkafka", allCodecs),
	kafkajs.client("kafkajs", allCodecs[:2]),
	aiokafka.client("aiokafka", allCodecs),
	{"franz-go", allCodecs, allMechanisms, franzProduce, franzConsume, franzTransact},
	{"sarama", allCodecs, allMechanisms, saramaProduce, saramaConsume, saramaTransact},
	{"kafka-go", allCodecs, allMechanisms[:3], kafkaGoProduce, kafkaGoConsume, nil},
}

// eachClient gives each client a cluster of its own, with two partitions of "orders" that broker 1 leads.
func eachClient(t *testing.T, test func(*testing.T, client, *serve.Cluster)) {
	t.Parallel()
	for _, c := range matrix {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c, ksim.Start(t, "--topic", "orders partitions=2 replicas=1,2,3 min.insync.replicas=2"))
		})
	}
}

func ordersJob(cluster *serve.Cluster) job {
	return job{brokers: cluster.Addrs(), topic: "orders", group: "readers", protocol: "classic", isolation: "read_uncommitted", codec: "none", acks: -1}
}

// running is a producer or a consumer at work.
type running struct {
	t        *testing.T
	commands chan command
	finish   func()
	reports  chan record
	// err is set once reports is closed.
	err error
}

func start(t *testing.T, do role, j job) *running {
	r := &running{t: t, commands: make(chan command, 16), reports: make(chan record)}
	r.finish = sync.OnceFunc(func() { close(r.commands) })
	j.commands, j.log = r.commands, t.Output()
	j.report = func(rec record) { r.reports <- rec }
	go func() {
		defer close(r.reports)
		r.err = do(t.Context(), j)
	}()
	t.Cleanup(func() {
		r.finish()
		r.take(math.MaxInt)
	})
	return r
}

// take returns n reports, or fewer if the client ends first.
func (r *running) take(n int) (records []record) {
	r.t.Helper()
	deadline := time.After(patience)
	for len(records) < n {
		select {
		case rec, open := <-r.reports:
			if !open {
				return records
			}
			records = append(records, rec)
		case <-deadline:
			r.t.Fatalf("the client is still at work after %v, having reported %v", patience, records)
		}
	}
	return records
}

// await returns the next n reports.
func (r *running) await(n int) []record {
	r.t.Helper()
	records := r.take(n)
	if len(records) < n {
		r.t.Fatalf("the client ended after %d of %d records: %v", len(records), n, r.err)
	}
	return records
}

// stop lets the client finish, and returns the reports that were not awaited.
func (r *running) stop() []record {
	r.t.Helper()
	r.finish()
	records := r.take(math.MaxInt)
	if r.err != nil {
		r.t.Fatalf("the client failed: %v", r.err)
	}
	return records
}

const (
	perWrite = 5
	perCopy  = 2 * perWrite
)

// send has a producer send perWrite values. They are repetitive, since some clients compress only when that pays.
func (r *running) send(partition int32, label string) {
	w := command{verb: "send", partition: partition}
	for i := range perWrite {
		w.values = append(w.values, fmt.Sprintf("%s-%d-%d%s", label, partition, i, strings.Repeat(".", 100)))
	}
	r.commands <- w
}

// write sends to both partitions, and returns what was acknowledged.
func (r *running) write(label string) []record {
	r.t.Helper()
	r.send(0, label)
	r.send(1, label)
	return r.await(2 * perWrite)
}

// read joins a group, reads at least n records, commits and leaves.
func read(t *testing.T, c client, j job, n int) []record {
	t.Helper()
	member := start(t, c.consume, j)
	records := member.await(n)
	return append(records, member.stop()...)
}
