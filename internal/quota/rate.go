// Package quota is the arithmetic of Kafka's quotas: which one binds a client, how its use is measured, and for how
// long it must then hold back.
package quota

import (
	"math"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// Window is the time over which use is measured, as a number of samples of one length.
type Window struct {
	Samples int
	Length  time.Duration
	// AgesFromStart counts a sample's age from its first use, and not from its last.
	AgesFromStart bool
}

// span is the length of n samples.
func (w Window) span(n int) time.Duration {
	return time.Duration(min(float64(n)*float64(w.Length), float64(clock.Never)))
}

// Burst is how much a client that was idle can use at once without being throttled.
func (w Window) Burst(limit float64) float64 { return limit * w.span(w.Samples-1).Seconds() }

// Ceiling is an amount above which one use is throttled whenever it comes.
func (w Window) Ceiling(limit float64) float64 { return limit * w.span(w.Samples+1).Seconds() }

// Rate measures use over time. The zero value has seen none.
type Rate struct {
	samples []sample // a ring
	current int
}

type sample struct {
	first, last clock.Time
	sum         float64
}

// Add counts an amount. A negative one takes an earlier one back.
func (r *Rate) Add(w Window, now clock.Time, amount float64) {
	if len(r.samples) == 0 || now-r.samples[r.current].first >= w.Length {
		r.beginSample(w, now)
	}
	s := &r.samples[r.current]
	s.last, s.sum = now, s.sum+amount
}

// AddIdle has the meter act as if it had counted nothing all the time since its latest use, or else since an instant.
func (r *Rate) AddIdle(w Window, since, now clock.Time) {
	from := max(since, now-w.span(min(w.Samples, mostIdleSamples)))
	if len(r.samples) > 0 {
		from = max(from, r.samples[r.current].first+w.Length)
	}
	for at := from; at <= now; at += w.Length {
		r.Add(w, at, 0)
	}
}

// mostIdleSamples bounds the work that an absurd setting can cause.
const mostIdleSamples = 10_000

func (r *Rate) beginSample(w Window, now clock.Time) {
	room := w.Samples + 1 // the oldest may reach into the window from before it
	if w.AgesFromStart {
		room = w.Samples
	}
	if len(r.samples) < room {
		r.samples, r.current = append(r.samples, sample{}), len(r.samples)
	} else {
		r.current = (r.current + 1) % len(r.samples)
	}
	r.samples[r.current] = sample{first: now, last: now}
}

// measure returns the use in the window, and the age of its oldest sample. As in Kafka, a sample that has left the
// window begins again empty, and so counts for the age.
func (r *Rate) measure(w Window, now clock.Time) (sum float64, age time.Duration) {
	for i := range r.samples {
		s := &r.samples[i]
		used := s.last
		if w.AgesFromStart {
			used = s.first
		}
		if now-used >= w.span(w.Samples) {
			*s = sample{first: now, last: now}
		}
		sum, age = sum+s.sum, max(age, now-s.first)
	}
	return sum, age
}

// padded takes a client to have been idle for all whole samples that the window lacks.
func (w Window) padded(age time.Duration) time.Duration {
	return max(age, w.span(w.Samples-1)+age%w.Length, time.Millisecond)
}

// Throttle returns how long a client must hold back for its rate to come down to a limit per second.
func (r *Rate) Throttle(w Window, now clock.Time, limit float64) time.Duration {
	sum, age := r.measure(w, now)
	return wholeMillis(sum/limit - w.padded(age).Seconds())
}

// Exceeds is the rule for replication, which does not pad its window.
func (r *Rate) Exceeds(w Window, now clock.Time, limit float64) bool {
	sum, age := r.measure(w, now)
	return sum > limit*max(age, w.Length).Seconds()
}

// Peek returns the use in the window and the rate per second, and changes nothing.
func (r *Rate) Peek(w Window, now clock.Time) (sum, perSecond float64) {
	scratch := Rate{samples: slices.Clone(r.samples)}
	sum, age := scratch.measure(w, now)
	return sum, sum / w.padded(age).Seconds()
}

// wholeMillis turns seconds into a throttle time that fits a response.
func wholeMillis(seconds float64) time.Duration {
	if seconds > 0 {
		return time.Duration(min(math.Round(seconds*1000), math.MaxInt32)) * time.Millisecond
	}
	return 0
}
