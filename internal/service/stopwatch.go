package service

import (
	"time"

	"github.com/ksim/ksim/internal/supervisor"
)

// stopwatch counts the time that the service has had to act. On a busy machine that is less than has passed.
type stopwatch struct {
	// elapsed is all of it, and quiet what has come since the last progress or step. idle goes on through commits.
	elapsed, quiet, idle time.Duration
	// owed is time that the service has waited for a core, and that is yet to be taken off.
	owed            time.Duration
	ticked, metered time.Time
}

func (s *stopwatch) stir() { s.quiet, s.idle, s.ticked = 0, 0, time.Now() }

// tick never stands still, since a service that spins always waits for a core.
func (s *stopwatch) tick() {
	const longestGap = 5 * pollInterval // when ksim does not get to run, the service may not either
	gap := min(time.Since(s.ticked), longestGap)
	excused := min(s.owed, gap*7/8)
	s.owed, s.ticked = s.owed-excused, time.Now()
	s.elapsed += gap - excused
	s.quiet += gap - excused
	s.idle += gap - excused
}

// meter takes in what the running processes have used.
func (h *Harness) meter() {
	const interval, mostOwed = 100 * time.Millisecond, 300 * time.Millisecond
	w := &h.watch
	passed := time.Since(w.metered)
	if passed < interval {
		return
	}
	w.metered = time.Now()
	for _, m := range h.meters() {
		used := m.Read()
		if w.cpu += used.Ran; used.Waited > passed/2 { // with less, it has had time to spare
			w.owed = min(max(w.owed, used.Waited), mostOwed)
		}
	}
}

func (h *Harness) meters() (meters []*supervisor.Meter) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range h.instances {
		if in.process.running() && in.process.meter != nil {
			meters = append(meters, in.process.meter)
		}
	}
	return meters
}
