//go:build long

package check_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/internal/check"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/service/testdata/billing"
)

func options(t *testing.T, style billing.Style) check.Options {
	t.Helper()
	o, path := check.Options{Command: []string{"billing"}}, filepath.Join(t.TempDir(), "orders.txt")
	o.Callbacks.Func = func(ctx context.Context, r service.Run) error { return style.Run(ctx, r.Addrs, "") }
	err := os.WriteFile(path, []byte("o-100\no-101\no-102\no-103\n"), 0o644)
	if err = errors.Join(err, o.AddInput("orders", path)); err != nil {
		t.Fatal(err)
	}
	return o
}

func book(ctx context.Context, r service.Run) error {
	return billing.AtLeastOnce.Run(ctx, r.Addrs, r.Dir)
}

func ledger(_ context.Context, r service.Run) ([]string, error) { return billing.Ledger(r.Dir) }

// publishCarelessly only produces, and reports each record as sent whatever became of it.
func publishCarelessly(ctx context.Context, r service.Run) error {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(r.Addrs...),
		kgo.AllowAutoTopicCreation(),
		kgo.DefaultProduceTopic("events"),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	var sent []string
	for i := range 4 {
		sent = append(sent, fmt.Sprint("e", i))
		if client.ProduceSync(ctx, kgo.StringRecord(sent[i])); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return os.WriteFile(filepath.Join(r.Dir, "ledger"), []byte(strings.Join(sent, "\n")), 0o644)
}

// addHeartbeats keeps a service from ever going quiet.
func addHeartbeats(o *check.Options) {
	work := o.Callbacks.Func
	o.Callbacks.Func = func(ctx context.Context, r service.Run) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs...), kgo.AllowAutoTopicCreation())
		if err != nil {
			return err
		}
		defer client.Close()
		go func() {
			for ticks := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-ticks {
				client.Produce(ctx, &kgo.Record{Topic: "health", Value: []byte("alive")}, nil)
			}
		}()
		return work(ctx, r)
	}
}

// addLateReport writes as many records in every run, and on a quick machine only after the first input. It also writes
// them if no input comes.
func addLateReport(o *check.Options) {
	work := o.Callbacks.Func
	o.Callbacks.Func = func(ctx context.Context, r service.Run) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs...), kgo.AllowAutoTopicCreation(),
			kgo.DefaultProduceTopic("health"))
		if err != nil {
			return err
		}
		defer client.Close()
		report := time.AfterFunc(500*time.Millisecond, func() {
			for range 6 {
				client.Produce(ctx, kgo.StringRecord("alive"), nil)
			}
		})
		defer report.Stop()
		return work(ctx, r)
	}
}

// mergeUpserts writes only the last value of each key that a poll has brought.
func mergeUpserts(ctx context.Context, r service.Run) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs...), kgo.ConsumerGroup("merger"), kgo.ConsumeTopics("users"),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.AllowAutoTopicCreation(),
		kgo.HeartbeatInterval(100*time.Millisecond), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()
	context.AfterFunc(ctx, client.CloseAllowingRebalance)
	for ; ctx.Err() == nil; client.AllowRebalance() {
		changes, last := client.PollFetches(ctx).Records(), map[string]*kgo.Record{}
		for _, change := range changes {
			last[string(change.Key)] = &kgo.Record{Topic: "profiles", Key: change.Key, Value: change.Value}
		}
		if err := client.ProduceSync(ctx, slices.Collect(maps.Values(last))...).FirstErr(); err != nil {
			return err
		}
		if err := client.CommitRecords(ctx, changes...); err != nil {
			return err
		}
	}
	return nil
}

// No wave has a key twice, so only a backlog shows that the service merges.
func TestLongMergingABacklogIsNoLoss(t *testing.T) {
	t.Parallel()
	o, path := check.Options{Command: []string{"merger"}}, filepath.Join(t.TempDir(), "users.csv")
	o.Callbacks.Func = mergeUpserts
	text := "key,value\n"
	for i := range 8 {
		text += fmt.Sprintf("user-%d,city-%d\n", i%3, i)
	}
	if err := errors.Join(os.WriteFile(path, []byte(text), 0o644), o.AddInput("users", path)); err != nil {
		t.Fatal(err)
	}
	result, err := check.Run(t.Context(), o)
	if err != nil || result.Verdict != check.Passed {
		t.Fatalf("want nothing found, but got %v, %v", result, err)
	}
}

func TestLongATimerIsNoOutputThoughItsCountsAgree(t *testing.T) {
	o := options(t, billing.CommitsFirst)
	addLateReport(&o)
	result, err := check.Run(t.Context(), o)
	if err != nil || result.Verdict != check.Found || len(result.Compared) != 1 {
		t.Fatalf("want a loss, with only the invoices compared, but got %v, %v", result, err)
	}
}

func TestLongVerdicts(t *testing.T) {
	var all sync.WaitGroup // they mostly wait, and t.Parallel would run only one for each core
	defer all.Wait()
	for name, c := range map[string]struct {
		style   billing.Style
		change  func(*check.Options)
		verdict check.Verdict
		told    []string
	}{
		"a commit before the work, beside heartbeats": {billing.CommitsFirst, addHeartbeats, check.Found, []string{
			"loses data", "commits before the work", "4 records in invoices", "health is not compared",
		}},
		"a panic at the start": {"", func(o *check.Options) {
			o.Callbacks.Func = func(context.Context, service.Run) error { panic("DATABASE_URL is not set") }
		}, check.Undecided, []string{"never connected", "DATABASE_URL is not set"}},
		"a repeated effect": {billing.AtLeastOnce, func(o *check.Options) {
			o.Callbacks.Func, o.Callbacks.Effects, o.Once = book, ledger, []string{"effects"}
		}, check.Found, []string{"repeats its work", "booked o-10", "4 lines of effects, exactly once"}},
		"a careless producer": {"", func(o *check.Options) {
			*o = check.Options{Command: o.Command, Callbacks: service.Options{Func: publishCarelessly, Effects: ledger}}
		}, check.Found, []string{"reported as sent, and in no topic"}},
		"a misspelt topic": {billing.AtLeastOnce, func(o *check.Options) {
			o.Once = []string{"invoice"}
		}, check.Undecided, []string{`did you mean "invoices"?`}},
		"effects that outlive a trial": {billing.AtLeastOnce, func(o *check.Options) {
			o.Callbacks.Effects = func(context.Context, service.Run) ([]string, error) {
				return []string{"booked o-100"}, nil
			}
		}, check.Undecided, []string{"before the service has run", "--reset"}},
		"effects that differ in every run": {billing.AtLeastOnce, func(o *check.Options) {
			var reads atomic.Int32
			o.Callbacks.Effects = func(context.Context, service.Run) ([]string, error) {
				return slices.Repeat([]string{"booked"}, int(reads.Add(1))), nil
			}
		}, check.Undecided, []string{"runs without faults disagree"}},
	} {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				o := options(t, c.style)
				c.change(&o)
				result, err := check.Run(t.Context(), o)
				if err != nil || result.Verdict != c.verdict || (result.Script != "") != (c.verdict == check.Found) {
					t.Fatalf("want the verdict %s, but got %v, %v", c.verdict, result, err)
				}
				wantParts(t, result.String(), c.told...)
			})
		})
	}
}
