// Package dump reads a topic of a running cluster as a consumer would, without being a client of it.
package dump

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/steps"
)

// Forever is the Wait of a dump that only its reader ends.
const Forever time.Duration = math.MaxInt64

// Output takes a dump.
type Output interface {
	// Begin comes first, once the query is known to be good. The notice, if any, is what the user may not expect.
	Begin(notice string)
	Write(seed.Line) error
	// Flush comes before each wait.
	Flush() error
}

// Run writes the records that are there, partition by partition, and then any that arrive while the query waits.
func Run(ctx context.Context, host steps.Host, q Query, out Output) error {
	d := &dump{Query: q, out: out, cursor: cursor{Query: &q}}
	d.visit = d.write
	return d.run(ctx, host)
}

// Until is Run that shows each record to enough in place of writing it, and reports whether that has returned true.
func Until(
	ctx context.Context, host steps.Host, q Query, enough func(partition int32, b *batch.Batch, r batch.Record) bool,
) (bool, error) {
	d := &dump{Query: q, out: discard{}, cursor: cursor{Query: &q}}
	d.visit = func(partition int32, b *batch.Batch, r batch.Record) error {
		d.satisfied = enough(partition, b, r)
		return nil
	}
	err := d.run(ctx, host)
	return d.satisfied, err
}

type discard struct{}

func (discard) Begin(string)          {}
func (discard) Write(seed.Line) error { return nil }
func (discard) Flush() error          { return nil }

func (d *dump) run(ctx context.Context, host steps.Host) error {
	q, out, began := d.Query, d.out, time.Now()
	host.TakeIn()
	var notice string
	if err := host.Do(func(c *core.Cluster) (err error) { notice, err = d.cursor.start(c); return err }); err != nil {
		return err
	}
	out.Begin(notice)
	for {
		if err := d.writeUnread(); err != nil || d.isFull() || q.Wait == 0 {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
		left, arrived := q.Wait-time.Since(began), false
		if left > 0 {
			var err error
			if arrived, err = host.Await(ctx, left, d.cursor.advance); err != nil {
				return err
			}
		}
		if !arrived && q.Count > 0 {
			return fmt.Errorf("%s had only %d of %d records within %v", q.Topic, d.written, q.Count, q.Wait)
		}
		if !arrived {
			return nil
		}
	}
}

type dump struct {
	Query
	out       Output
	cursor    cursor
	visit     func(partition int32, b *batch.Batch, r batch.Record) error
	written   int
	satisfied bool
}

func (d *dump) isFull() bool { return d.satisfied || d.Count > 0 && d.written == d.Count }

// writeUnread runs outside the cluster's lock, as it decompresses and decodes.
func (d *dump) writeUnread() error {
	for _, part := range d.cursor.takeUnread() {
		for _, b := range part.Batches {
			if b.IsDamaged() {
				return fmt.Errorf("%s/%d offset %d fails its checksum; to go on behind it, begin from %[2]d:%[4]d",
					d.Topic, part.index, b.Base, b.Last+1)
			}
			for _, r := range b.RecordsFrom(part.From) {
				if err := d.visit(part.index, b, r); err != nil || d.isFull() {
					return err
				}
			}
		}
	}
	return nil
}

func (d *dump) write(index int32, _ *batch.Batch, r batch.Record) error {
	line := seed.LineOf(seed.Record{
		Key: r.Key, Value: r.Value, Headers: r.Headers, Partition: &index, Timestamp: &r.Timestamp,
	})
	line.Topic, line.Offset = d.Topic, &r.Offset
	if d.Decode {
		key, value := d.cursor.codec.Decode(d.Topic, r)
		if key != nil {
			line.Key, line.KeyEncoding, line.KeySchemaID = json.RawMessage(key.JSON), "", key.ID
			line.KeyMessage = key.Message
		}
		if value != nil {
			line.Value, line.ValueEncoding, line.ValueSchemaID = json.RawMessage(value.JSON), "", value.ID
			line.ValueMessage = value.Message
		}
	}
	d.written++
	return d.out.Write(line)
}
