package server

import (
	"context"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/core"
)

// wait is a condition that is looked at each time the lock is given up.
type wait struct {
	holds   func(*core.Cluster) bool
	reached chan struct{}
}

// Await implements steps.Host, in real time.
func (s *Server) Await(ctx context.Context, limit time.Duration, done func(*core.Cluster) bool) (bool, error) {
	w := &wait{holds: done, reached: make(chan struct{})}
	if err := s.Do(func(*core.Cluster) error { s.waits = append(s.waits, w); return nil }); err != nil {
		return false, err
	}
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	var err error
	select {
	case <-w.reached:
	case <-timeout.C:
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.done.Done():
		err = context.Cause(s.done)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.waits, w)
	if i < 0 {
		return true, nil
	}
	s.waits = slices.Delete(s.waits, i, i+1)
	return false, err
}

func (s *Server) finishWaits() {
	s.waits = slices.DeleteFunc(s.waits, func(w *wait) bool {
		if !w.holds(s.cluster) {
			return false
		}
		close(w.reached)
		return true
	})
}
