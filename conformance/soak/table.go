//go:build clients

package main

import (
	"context"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"
)

// table is what its writer believes the compacted topic to hold.
type table struct {
	rows         map[string]string
	acknowledged int
}

// write sets and deletes keys for as long as due says so. Those of the first batch are never written again,
// so they must outlast every pass of the cleaner.
func (t *table) write(ctx context.Context, brokers []string, due func() bool) error {
	client, err := franzClient("franz-go-table", brokers, kgo.DefaultProduceTopic(state))
	if err != nil {
		return err
	}
	defer client.Close()
	for ; due(); t.acknowledged += perBatch {
		var records []*kgo.Record
		for n := t.acknowledged; n < t.acknowledged+perBatch; n++ {
			key := fmt.Sprint(min(n, perBatch+n%101))
			record := kgo.KeyStringRecord(key, fmt.Sprintf("%*d", recordBytes, n))
			if t.rows[key] = string(record.Value); n%7 == 6 {
				record.Value = nil
				delete(t.rows, key)
			}
			records = append(records, record)
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

// check rebuilds the table from the topic, up to the record with lastValue.
func (t *table) check(ctx context.Context, brokers []string) (check, error) {
	client, err := franzClient("franz-go-restore", brokers, kgo.ConsumeTopics(state))
	if err != nil {
		return check{}, err
	}
	defer client.Close()
	rows, read := map[string]string{}, 0
	for ctx.Err() == nil {
		for r := range client.PollFetches(ctx).RecordsAll() {
			switch {
			case string(r.Value) == lastValue:
				return checkf("compaction", maps.Equal(rows, t.rows) && read < t.acknowledged,
					"%d of %d records are left, and give %d keys; the writer has %d",
					read, t.acknowledged, len(rows), len(t.rows)), nil
			case r.Value == nil:
				delete(rows, string(r.Key))
			default:
				rows[string(r.Key)] = string(r.Value)
			}
			read++
		}
	}
	return check{}, fmt.Errorf("reading %s: %w", state, context.Cause(ctx))
}
