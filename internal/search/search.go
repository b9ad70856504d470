package search

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Result is the outcome of a search. It is the same for any number of workers.
type Result struct {
	Workload string `json:"workload"`
	Seed     uint64 `json:"seed"`
	// Tally covers the runs up to and including the one that failed.
	Tally
	// Failure is nil if no run failed.
	Failure *Failure `json:"failure"`
}

// ErrUntested is the error of a search that found nothing, but could hardly have found anything.
var ErrUntested = errors.New("the search shows nothing")

// Run searches until a run fails, and shrinks that run.
func Run(ctx context.Context, options Options) (Result, error) {
	s, err := newSpace(options)
	if err != nil {
		return Result{}, err
	}
	found, err := s.sweep(ctx)
	result := Result{Workload: s.Workload, Seed: s.Seed, Tally: found.tally}
	if err == nil && found.failed != "" {
		result.Failure, err = s.newWorker(ctx).explain(found.run)
	}
	return result, err
}

// blockSize is how many runs a worker takes at once.
const blockSize = 16

// stretch is the outcome of consecutive runs of a shard, of which only the last can have failed.
type stretch struct {
	tally  Tally
	run    int
	failed Kind
	err    error
}

func (s stretch) ends() bool { return s.failed != "" || s.err != nil }

// sweeper hands out blocks of runs, and adds them up in order, whichever is done first.
type sweeper struct {
	*space
	total int

	mu       sync.Mutex
	taken    int // blocks
	stopped  bool
	finished map[int]stretch
	merged   int // blocks
	sum      stretch
}

// sweep makes the shard's runs up to the first that fails.
func (s *space) sweep(ctx context.Context) (stretch, error) {
	sw := &sweeper{space: s, total: (s.Runs-s.Shard)/s.Shards + 1, finished: map[int]stretch{}}
	var workers sync.WaitGroup
	for range s.Workers {
		workers.Go(func() {
			w := s.newWorker(ctx)
			for block, ok := sw.take(); ok; block, ok = sw.take() {
				sw.finish(block, w.runBlock(block*blockSize, min(sw.total, (block+1)*blockSize)))
			}
		})
	}
	workers.Wait()
	switch t := sw.sum.tally; {
	case ctx.Err() != nil:
		return sw.sum, fmt.Errorf("the search was cut short after %d runs: %w", t.Runs, context.Cause(ctx))
	case !sw.sum.ends() && 2*t.Tested <= t.Runs:
		return sw.sum, fmt.Errorf("%w: only %d of %d runs %s during a fault; with these settings and faults, no fault strikes or no write gets through",
			ErrUntested, t.Tested, t.Runs, vocabularies[s.Workload].tested)
	}
	return sw.sum, sw.sum.err
}

func (sw *sweeper) take() (block int, ok bool) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.taken++
	return sw.taken - 1, !sw.stopped && (sw.taken-1)*blockSize < sw.total
}

func (sw *sweeper) finish(block int, s stretch) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.finished[block], sw.stopped = s, sw.stopped || s.ends()
	for next, ok := sw.finished[sw.merged]; ok && !sw.sum.ends(); next, ok = sw.finished[sw.merged] {
		delete(sw.finished, sw.merged)
		next.tally.add(sw.sum.tally)
		sw.sum = next
		sw.merged++
	}
	if sw.Progress != nil {
		sw.Progress(sw.sum.tally.Runs, sw.total)
	}
}

// runBlock makes the shard's runs from one position up to another.
func (w *worker) runBlock(from, to int) (s stretch) {
	for i := from; i < to && !s.ends(); i++ {
		s.run = i*w.Shards + w.Shard
		r := w.execute(w.draw(s.run))
		s.tally.add(r.tally)
		if s.failed = r.failed; r.err != nil {
			s.err = fmt.Errorf("run %d: %w", s.run, r.err)
		}
	}
	return s
}
