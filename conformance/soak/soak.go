//go:build clients

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ksim/ksim/audit"
)

const (
	// fillRecords from each producer, at full speed, fill the logs up to their retention.
	fillRecords = retained * partitions / recordBytes / producers * 3 / 2
	// maxBacklog is how far a producer may be ahead of a reader, so that retention overtakes none.
	maxBacklog = 3000 / producers
	// patience bounds the filling of the logs, and the clients' last work on a cluster that is whole again.
	patience = 2 * time.Minute
	samples  = 30
)

type run struct {
	options
	cluster *remote
	book    book
	table   table
	// fail ends the run with an error.
	fail             context.CancelCauseFunc
	over             atomic.Bool
	writing, reading sync.WaitGroup
}

func soak(ctx context.Context, o options) (checks []check, err error) {
	cluster, err := startCluster(o)
	if err != nil {
		return nil, err
	}
	r := &run{options: o, cluster: cluster, table: table{rows: map[string]string{}}}
	ctx, r.fail = context.WithCancelCause(ctx)
	defer time.AfterFunc(o.warmUp+o.duration+2*patience,
		func() { r.fail(errors.New("the clients did not finish")) }).Stop()
	if checks, err = r.phases(ctx); err != nil {
		status, _ := cluster.call(context.Background(), http.MethodPost, "/steps", "status\ntrace last=40")
		err = fmt.Errorf("%w\n%s", errors.Join(context.Cause(ctx), err), status)
	}
	r.fail(nil)
	if err == nil {
		r.reading.Wait()
	}
	return checks, errors.Join(err, cluster.stop())
}

func (r *run) phases(ctx context.Context) ([]check, error) {
	r.startClients(ctx)
	if err := await(ctx, r.filled); err != nil {
		return nil, fmt.Errorf("filling the logs: %w", err)
	}
	usages, err := r.underFaults(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.drain(ctx); err != nil {
		return nil, err
	}
	var report audit.Report
	compaction, err := r.table.check(ctx, r.cluster.Brokers)
	if err := errors.Join(err, r.cluster.get(ctx, "/audit", &report)); err != nil {
		return nil, err
	}
	for _, what := range report.Dropped {
		fmt.Fprintln(r.log, "the audit dropped", what)
	}
	for _, doubt := range report.Undecided {
		fmt.Fprintln(r.log, doubt)
	}
	clients := r.book.tally()
	clients.acknowledged += r.table.acknowledged
	slack := memorySlack
	if r.warmUp == 0 {
		slack = coldSlack
	}
	return append(append(flat(usages, slack), agreement(clients, report)...), compaction), nil
}

func (r *run) start(in *sync.WaitGroup, name string, client func() error) {
	in.Go(func() {
		if err := client(); err != nil {
			r.fail(fmt.Errorf("%s: %w", name, err))
		}
	})
}

func (r *run) startClients(ctx context.Context) {
	brokers := r.cluster.Brokers
	startReader := func(i int, name string, read func(context.Context, reader) error) {
		note := func(partition int32, value []byte) { r.book.read(i, partition, value) }
		r.start(&r.reading, name, func() error { return read(ctx, reader{name, brokers, note}) })
	}
	startReader(witness, "witness", readAsWitness)
	for i, g := range groups {
		startReader(i, g.name, g.run)
		startReader(i, g.name, g.run)
	}
	interval := time.Second * perBatch * (producers + 1) / time.Duration(r.rate)
	for i, w := range writers {
		next := r.pace(ctx, i, interval)
		p := producer{w.clientID, brokers, next, r.book.told, r.book.acknowledged, r.librdkafka}
		r.start(&r.writing, fmt.Sprint("producer ", i, " ", w.clientID), func() error { return w.run(ctx, p) })
	}
	due := time.Tick(interval)
	r.start(&r.writing, state, func() error {
		return r.table.write(ctx, brokers, func() bool { <-due; return !r.over.Load() })
	})
}

// pace hands a producer its batches. It waits for slow readers no longer than a second, since the records
// that they lack may be lost.
func (r *run) pace(ctx context.Context, producer int, interval time.Duration) func() (batch, bool) {
	due := time.Tick(interval)
	return func() (batch, bool) {
		if sent, _ := r.book.progress(producer); sent >= fillRecords {
			<-due
		}
		moment, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = await(moment, func() bool { _, backlog := r.book.progress(producer); return backlog <= maxBacklog })
		if r.over.Load() || ctx.Err() != nil {
			return batch{}, false
		}
		return r.book.next(producer), true
	}
}

func (r *run) filled() bool {
	for producer := range producers {
		if sent, _ := r.book.progress(producer); sent < fillRecords {
			return false
		}
	}
	return true
}

// underFaults samples the cluster's memory while the faults go on, after the warm-up.
func (r *run) underFaults(ctx context.Context) (usages []usage, err error) {
	var tormenting sync.WaitGroup
	r.start(&tormenting, "faults", func() error {
		done, err := torment(ctx, r.cluster, r.options)
		fmt.Fprintln(r.log, done, "faults were done")
		return err
	})
	defer tormenting.Wait()
	select {
	case <-time.After(r.warmUp):
	case <-ctx.Done():
	}
	if err := r.cluster.saveHeap(ctx, r.profile, ".first"); err != nil {
		return nil, err
	}
	began, due := time.Now(), time.Tick(r.duration/samples)
	for range samples {
		select {
		case <-due:
		case <-ctx.Done():
		}
		var u usage
		if err := r.cluster.get(ctx, "/usage", &u); err != nil {
			return nil, err
		}
		usages = append(usages, u)
		t := r.book.tally()
		fmt.Fprintf(r.log, "%6.0fs  %v, %d events acknowledged\n", time.Since(began).Seconds(), u, t.acknowledged)
	}
	return usages, r.cluster.saveHeap(ctx, r.profile, ".last")
}

// drain lets the producers finish, and the readers read to the end.
func (r *run) drain(ctx context.Context) error {
	r.over.Store(true)
	var written atomic.Bool
	go func() { r.writing.Wait(); written.Store(true) }()
	if err := await(ctx, written.Load); err != nil {
		return fmt.Errorf("waiting for the producers: %w", err)
	}
	steps := []string{"expire-txn all", "wait converged", "seed " + state + " key=" + lastValue + " value=" + lastValue}
	for p := range partitions {
		steps = append(steps, fmt.Sprintf("seed %s partition=%d value=%s", events, p, lastValue))
	}
	if err := r.cluster.steps(ctx, steps...); err != nil {
		return err
	}
	if err := await(ctx, r.book.allRead); err != nil {
		return fmt.Errorf("waiting for the readers: %w", err)
	}
	return nil
}

func await(ctx context.Context, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; !done(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
