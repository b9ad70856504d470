//go:build clients

package examples

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A loader takes up to limit rows from records that each hold several.
type loader func(ctx context.Context, client *kgo.Client, limit int) (rows []string, err error)

// The mistake: an offset counts records, so committing what was polled drops the rest of the last one.
func loadAndCommitWhatWasPolled(ctx context.Context, client *kgo.Client, limit int) ([]string, error) {
	rows, _, err := load(ctx, client, limit)
	if err != nil {
		return nil, err
	}
	return rows, client.CommitUncommittedOffsets(ctx)
}

// The cure: commit only the finished records. The first rows of an unfinished one then come twice.
func loadAndCommitWhatIsFinished(ctx context.Context, client *kgo.Client, limit int) ([]string, error) {
	rows, finished, err := load(ctx, client, limit)
	if err != nil {
		return nil, err
	}
	return rows, client.CommitRecords(ctx, finished...)
}

func load(ctx context.Context, client *kgo.Client, limit int) (rows []string, finished []*kgo.Record, err error) {
	for len(rows) < limit {
		fetches := client.PollRecords(ctx, 1)
		if err := fetches.Err(); err != nil {
			return nil, nil, err
		}
		for r := range fetches.RecordsAll() {
			if rows = append(rows, strings.Fields(string(r.Value))...); len(rows) <= limit {
				finished = append(finished, r)
			}
		}
	}
	return rows[:limit], finished, nil
}

func testNoRowIsDropped(t testing.TB, run loader) {
	ctx, c := start(t, "a b c d", "e f g h", "i j k l")
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.ConsumerGroup("loader"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())
	must(t, err)
	rows, err := run(ctx, client, 6)
	client.Close()
	must(t, err)

	rows = append(rows, strings.Fields(strings.Join(unread(ctx, t, c, "loader", "orders"), " "))...)
	dropped := slices.DeleteFunc(strings.Fields("a b c d e f g h i j k l"), func(row string) bool { return slices.Contains(rows, row) })
	if len(dropped) > 0 {
		t.Errorf("no run gets the rows %v", dropped)
	}
}

func TestPartialRecord(t *testing.T) {
	pitfall(t, testNoRowIsDropped, loadAndCommitWhatWasPolled, loadAndCommitWhatIsFinished, "rows [g h]")
}
