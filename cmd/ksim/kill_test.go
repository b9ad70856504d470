package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var kills = flag.Int("kills", 10, "how often to kill a ksim that has a data folder")

// victim is a ksim that is killed and started again under its clients.
type victim struct {
	t    *testing.T
	ctx  context.Context
	args []string

	// mu keeps clients from dialling while it is down, when its ports may be another program's.
	mu      sync.RWMutex
	running *served
	logs    string
}

func (v *victim) start() {
	running := startServe(v.t, v.args...)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.running = running
}

func (v *victim) kill() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.running.command.Process.Kill()
	v.running.command.Wait()
	v.running, v.logs = nil, v.logs+v.running.log.String()
}

// killWhileItStarts strikes before it is ready, or soon after.
func (v *victim) killWhileItStarts(after time.Duration) {
	command := ksimCommand(v.t, append([]string{"serve", "--port", "0"}, v.args...)...)
	if err := command.Start(); err != nil {
		v.t.Fatal(err)
	}
	time.Sleep(after) // any moment is right
	command.Process.Kill()
	command.Wait()
}

const seedBroker = "seed.invalid:9092"

func (v *victim) dial(ctx context.Context, network, address string) (net.Conn, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.running != nil {
		own := strings.Split(v.running.Bootstrap, ",")
		if address == seedBroker {
			address = own[0]
		}
		if slices.Contains(own, address) {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
}

func (v *victim) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(seedBroker), kgo.Dialer(v.dial),
		kgo.RetryBackoffFn(func(int) time.Duration { return 5 * time.Millisecond }), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))...)
	if err != nil {
		panic(err)
	}
	context.AfterFunc(v.ctx, client.Close)
	return client
}

// writer is one client's loop, and what it was told.
type writer struct {
	name string
	// round reports whether its work was acknowledged.
	round        func(w *writer, n int) bool
	acknowledged atomic.Int64
	// places has each acknowledged value, by topic, partition and offset.
	places map[string]string
}

func placeOf(r *kgo.Record) string { return fmt.Sprintf("%s/%d@%d", r.Topic, r.Partition, r.Offset) }

func (v *victim) send(client *kgo.Client, n int, topics ...string) (records []*kgo.Record, err error) {
	for i, topic := range topics {
		records = append(records, &kgo.Record{Topic: topic, Value: fmt.Appendf(nil, "%d.%d", n, i)})
	}
	return records, client.ProduceSync(v.ctx, records...).FirstErr()
}

func (w *writer) note(records []*kgo.Record, err error) bool {
	for _, r := range records {
		if err == nil {
			w.places[placeOf(r)] = string(r.Value)
		}
	}
	return err == nil
}

func (v *victim) producer(topic string, options ...kgo.Opt) *writer {
	client := v.client(options...)
	return &writer{name: topic, round: func(w *writer, n int) bool {
		return w.note(v.send(client, n, topic, topic, topic))
	}}
}

// transactor aborts every fourth transaction, and begins anew after an error, as an application would.
func (v *victim) transactor() *writer {
	client := v.client(kgo.TransactionalID("t"))
	return &writer{name: "transactions", round: func(w *writer, n int) bool {
		var records []*kgo.Record
		err := client.BeginTransaction()
		if err == nil {
			records, err = v.send(client, n, "debits", "credits")
		}
		for _, topic := range []string{"debits", "credits"} {
			// Until franz-go has stored a topic's partitions, it ends no transaction there, and does not say so.
			if leader, _, _ := client.PartitionLeader(topic, 0); leader < 0 {
				err = errors.New("too early")
			}
		}
		if err == nil {
			err = client.EndTransaction(v.ctx, n%4 != 0)
		}
		if err != nil {
			client.Close()
			client = v.client(kgo.TransactionalID("t"))
		}
		return n%4 != 0 && w.note(records, err)
	}}
}

// committer checks before each commit that its last one is still there.
func (v *victim) committer() *writer {
	client, last := v.client(), int64(-1)
	return &writer{name: "commits", round: func(_ *writer, n int) bool {
		fetch := &kmsg.OffsetFetchRequest{Group: "g", Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "all", Partitions: []int32{0}}}}
		if resp, err := fetch.RequestWith(v.ctx, client); err == nil && resp.ErrorCode == 0 && len(resp.Topics) > 0 {
			if p := resp.Topics[0].Partitions[0]; p.ErrorCode == 0 && p.Offset < last {
				v.t.Errorf("the commit of %d is lost, leaving %d", last, p.Offset)
			}
		}
		commit := &kmsg.OffsetCommitRequest{Group: "g", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: "all", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: int64(n)}}},
		}}
		resp, err := commit.RequestWith(v.ctx, client)
		if err == nil && resp.Topics[0].Partitions[0].ErrorCode == 0 {
			last = int64(n)
		}
		return last == int64(n)
	}}
}

// churner writes much and deletes it, so that kills meet long writes and rewrites of the file.
func (v *victim) churner() *writer {
	client, value := v.client(), make([]byte, 400_000)
	return &writer{name: "churn", round: func(*writer, int) bool {
		err := client.ProduceSync(v.ctx, &kgo.Record{Topic: "churn", Value: value}).FirstErr()
		trim := &kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{
			{Topic: "churn", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: -1}}},
		}}
		trim.RequestWith(v.ctx, client)
		return err == nil
	}}
}

// awaitProgress returns once each writer has had something acknowledged anew.
func (v *victim) awaitProgress(writers []*writer) {
	for _, w := range writers {
		w.acknowledged.Store(0)
	}
	for _, w := range writers {
		for deadline := time.Now().Add(3 * time.Minute); w.acknowledged.Load() == 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				v.t.Fatalf("the client of %s does not carry on\n%s", w.name, v.logs)
			}
		}
	}
}

// readAll returns the committed values by their places, and how often each topic has each value.
func (v *victim) readAll(partitions map[string]int) (places map[string]string, copies map[[2]string]int) {
	client := v.client(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeTopics(slices.Collect(maps.Keys(partitions))...))
	script, left := "expire-txn all\n", 0
	for topic, count := range partitions {
		for i := range count {
			script += fmt.Sprintf("seed %s value=end partition=%d\n", topic, i)
			left++
		}
	}
	for step := range strings.Lines(script) {
		v.running.ctl(0, step)
	}
	places, copies = map[string]string{}, map[[2]string]int{}
	ctx, cancel := context.WithTimeout(v.ctx, 3*time.Minute)
	defer cancel()
	for left > 0 {
		for _, r := range client.PollFetches(ctx).Records() {
			if string(r.Value) == "end" {
				left--
			} else {
				places[placeOf(r)] = string(r.Value)
				copies[[2]string{r.Topic, string(r.Value)}]++
			}
		}
		if ctx.Err() != nil {
			v.t.Fatalf("%d partitions cannot be read to their end\n%s", left, v.logs)
		}
	}
	return places, copies
}

func TestKillsAtRandomMomentsLoseNothing(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	partitions := map[string]int{"all": 2, "one": 1, "debits": 1, "credits": 1}
	v := &victim{t: t, ctx: ctx, args: []string{"--data-dir", t.TempDir(), "--topic=churn"}}
	for topic, count := range partitions {
		v.args = append(v.args, fmt.Sprintf("--topic=%s:%d", topic, count))
	}
	v.start()
	writers := []*writer{
		v.producer("all"), v.producer("one", kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()),
		v.transactor(), v.committer(), v.churner(),
	}
	var writing sync.WaitGroup
	var enough atomic.Bool
	defer func() { enough.Store(true); stop(); writing.Wait() }()
	for _, w := range writers {
		w.places = map[string]string{}
		writing.Go(func() {
			for n := 1; !enough.Load(); n++ {
				if w.round(w, n) {
					w.acknowledged.Add(1)
				}
			}
		})
	}
	for i := range *kills {
		v.awaitProgress(writers)
		time.Sleep(rand.N(10 * time.Millisecond)) // any moment is right
		if v.kill(); i%5 == 4 {
			v.killWhileItStarts(rand.N(40 * time.Millisecond))
		}
		v.start()
	}
	v.awaitProgress(writers)
	enough.Store(true)
	writing.Wait()

	places, copies := v.readAll(partitions)
	acknowledged := 0
	for _, w := range writers {
		for place, value := range w.places {
			if acknowledged++; places[place] != value {
				t.Errorf("%s was acknowledged at %s, where there is %q", value, place, places[place])
			}
		}
	}
	for record, count := range copies {
		topic, value := record[0], record[1]
		round, _, _ := strings.Cut(value, ".")
		n, _ := strconv.Atoi(round)
		debits, credits := copies[[2]string{"debits", round + ".0"}], copies[[2]string{"credits", round + ".1"}]
		if count > 1 && topic != "one" {
			t.Errorf("%s has %s %d times", topic, value, count)
		} else if (topic == "debits" || topic == "credits") && (n%4 == 0 || debits != credits) {
			t.Errorf("transaction %d shows %d debits and %d credits", n, debits, credits)
		}
	}
	v.running.ctl(0, "expect audit lost=0 hanging-transactions=0")
	t.Logf("%d kills, %d torn tails, %d acknowledged records", *kills, strings.Count(v.logs, "ended within a write"), acknowledged)
}
