//go:build clients

package clients

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/conformance/internal/serve"
)

const changelog = "wordcount-totals-changelog"

// wordCount feeds java/WordCount.java, and follows its output as a read_committed reader.
type wordCount struct {
	t          *testing.T
	cluster    *serve.Cluster
	reader     *kgo.Client
	sent, seen map[string]int
}

func newWordCount(t *testing.T, flags ...string) *wordCount {
	cluster := ksim.Start(t, append(flags, "--set", "min.insync.replicas=2",
		"--topic", "words partitions=2 replicas=1,2,3", "--topic", "counts partitions=2 replicas=1,2,3")...)
	reader, err := franzClient(ordersJob(cluster), kgo.ConsumeTopics("counts"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reader.Close)
	return &wordCount{t, cluster, reader, map[string]int{}, map[string]int{}}
}

// startInstance starts the application with an empty state directory.
func (w *wordCount) startInstance(settings ...string) *answerer {
	dir := w.t.TempDir() // RocksDB unpacks itself there
	arguments := []string{"-Djava.io.tmpdir=" + dir, "WordCount", w.cluster.Bootstrap, dir + "/state"}
	return startJVM(w.t, append(arguments, settings...)...)
}

func (w *wordCount) send() {
	w.t.Helper()
	step := "seed words"
	for word := range strings.FieldsSeq(strings.Repeat("tea milk tea sugar lemon tea milk honey ", 25)) {
		step += " value=" + word
		w.sent[word]++
	}
	w.cluster.Steps(step)
}

// awaitCounts reads until every word sent is counted. Each word's counts must run 1, 2, 3 with no repeat or gap.
func (w *wordCount) awaitCounts() {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	for !maps.Equal(w.seen, w.sent) {
		fetches := w.reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			w.t.Fatalf("counted %v of %v: %v", w.seen, w.sent, err)
		}
		for r := range fetches.RecordsAll() {
			word := string(r.Key)
			w.seen[word]++
			if string(r.Value) != strconv.Itoa(w.seen[word]) || w.seen[word] > w.sent[word] {
				w.t.Fatalf("count number %d of %q is %s, with %d sent", w.seen[word], word, r.Value, w.sent[word])
			}
		}
	}
}

func (w *wordCount) expectStore(instance *answerer) {
	w.t.Helper()
	var totals []string
	for _, word := range slices.Sorted(maps.Keys(w.sent)) {
		totals = append(totals, fmt.Sprintf("%s=%d", word, w.sent[word]))
	}
	if got, want := instance.ask(w.t, ""), "{"+strings.Join(totals, ", ")+"}"; got != want {
		w.t.Fatalf("the store holds %s, want %s", got, want)
	}
}

// expectAbortedChanges checks that the changelog has more records than there were words.
func (w *wordCount) expectAbortedChanges() {
	w.t.Helper()
	j := ordersJob(w.cluster)
	j.topic = changelog
	words := 0
	for _, n := range w.sent {
		words += n
	}
	read(w.t, client{consume: franzConsume}, j, words+1) // with read_uncommitted
}

// killLeader kills broker 1, as leader of the input, the changelog and the output and as the group's
// coordinator, while the fault keeps a write to the changelog waiting.
func (w *wordCount) killLeader(fault string) {
	w.t.Helper()
	for _, topic := range []string{"words", changelog, "counts"} {
		w.cluster.Steps("elect "+topic+"/0 broker=1", "elect "+topic+"/1 broker=1")
	}
	w.cluster.Steps("move-coordinator wordcount broker=1")
	w.send()
	w.awaitCounts() // so the application has found broker 1

	w.cluster.Steps(fault)
	w.send()
	w.cluster.Steps("wait parked produce "+changelog+"/0 broker=1 within=3m", "kill 1")
}

func TestStreamsCountsExactlyOnceAndRestoresItsStore(t *testing.T) {
	t.Parallel()
	w := newWordCount(t)
	first := w.startInstance()
	w.send()
	w.awaitCounts()

	t.Log("the leader dies with changelog records that only it has")
	w.killLeader("stall 2 3 topic=" + changelog)
	w.cluster.Steps("heal", "settle", "expect partition words/0 leader=2", "expect partition "+changelog+"/0 leader!=1")
	w.awaitCounts()
	w.cluster.Steps("start 1", "settle", "expect audit truncated>0")

	t.Log("the leader dies with a replicated write unanswered, and the transaction times out")
	w.killLeader("inject produce hold after-apply topic=" + changelog + " partition=0")
	w.cluster.Steps("expire-txn all", "heal", "settle")
	w.awaitCounts()
	w.expectAbortedChanges()
	w.expectStore(first)
	first.stop(t)

	t.Log("with the input gone, only the changelog has the counts")
	w.cluster.Steps("expire-clients", "compact "+changelog)
	for _, topic := range []string{"words", "wordcount-totals-repartition"} {
		w.cluster.Steps("trim "+topic+"/0 -1", "trim "+topic+"/1 -1")
	}
	second := w.startInstance()
	w.expectStore(second)
	w.send()
	w.awaitCounts()
	w.expectStore(second)
	second.stop(t)
	w.cluster.Steps("expect audit lost=0 duplicated=0 reordered=0 partial-transactions=0 lost-commits=0")
}
