package requests

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// A storm is one connection that repeats one request, in vain, for at least shortestStorm, with no gap as long as a
// back-off and each stretch of repeats within slowestStretch. That is 200 a second.
const (
	// shortestStorm outlasts the spin of a client that waits for its next metadata, which may take a second.
	shortestStorm = 2 * time.Second
	// backOff is below what clients wait by default: 100 ms or more, less a jitter of a fifth.
	backOff = 75 * time.Millisecond
	// Clients poll every 20 ms while a transaction ends, which is a quarter of this pace.
	stretch, slowestStretch = 100, 500 * time.Millisecond
	// suspicious is the fewest repeats that a storm can have.
	suspicious = int(stretch * shortestStorm / slowestStretch)

	maxStorms = 1000
	// longestClient is how much of a client id a finding keeps.
	longestClient = 256
)

// streak is the latest requests of one API on one connection, as far back as they were all alike and in vain. Clients
// that share an id have their own connections, so their streaks do not add up.
type streak struct {
	api         kmsg.Key
	fingerprint Fingerprint
	// progress is the client's when the streak began.
	progress, repeats int
	// These are in cluster time, so that skipped time is a pause.
	began, stretchBegan, latest clock.Time
	// beganLived is in the time that clients live through, so that skipped time makes no storm longer.
	beganLived clock.Time
	raging     bool
}

func (c *Connection) streakOf(api kmsg.Key) *streak {
	for i := range c.streaks {
		if c.streaks[i].api == api {
			return &c.streaks[i]
		}
	}
	c.streaks = append(c.streaks, streak{api: api, latest: clock.LongAgo})
	return &c.streaks[len(c.streaks)-1]
}

func (c *Connection) watch(t *Tally, x *Exchange, errorCode int16) (news string) {
	s := c.streakOf(t.API)
	paused, fingerprint := x.At-s.latest >= backOff, Fingerprint(0)
	wrote := x.wrote()
	inVain := !wrote && x.inVain(errorCode)
	if inVain && (!paused || t.API == kmsg.Fetch) { // so a client that backs off pays for no fingerprint
		fingerprint = x.fingerprint(errorCode)
	}
	repeated := inVain && fingerprint == s.fingerprint
	if wrote || x.Records != 0 && !repeated {
		*t.progress++
	}
	if !repeated || paused || *t.progress != s.progress || x.At-s.stretchBegan > slowestStretch {
		*s = streak{
			api: t.API, fingerprint: fingerprint, progress: *t.progress,
			began: x.At, stretchBegan: x.At, latest: x.At, beganLived: x.Lived,
		}
		return ""
	}
	if s.latest, s.repeats = x.At, s.repeats+1; s.repeats%stretch == 0 {
		s.stretchBegan = x.At
	}
	switch {
	case s.repeats < suspicious:
	case x.Frozen:
		c.book.storms.untimed = true
	case x.Lived-s.beganLived >= shortestStorm:
		key := Key{Broker: c.broker, API: t.API, Client: x.Client[:min(len(x.Client), longestClient)]}
		seen := storm{key, errorCode, s.repeats, s.began, x.At - s.began}
		if c.book.storms.note(seen); !s.raging {
			s.raging = true
			return fmt.Sprintf("sees a retry storm of client %q: %s", key.Client, seen.cause())
		}
	}
	return ""
}

type storm struct {
	Key
	errorCode int16
	repeats   int
	start     clock.Time
	lasted    time.Duration
}

func (s storm) cause() string {
	outcome := "and learnt nothing new"
	if s.errorCode != code.None {
		outcome = "and got " + code.Name(s.errorCode) + " each time"
	}
	return fmt.Sprintf("it sent broker %d the same %s %d times, %.0f a second, %s",
		s.Broker, s.API.Name(), s.repeats, float64(s.repeats)/s.lasted.Seconds(), outcome)
}

// storms keeps the longest storm of each client, API and broker, in the order in which they first had one.
type storms struct {
	longest []storm
	// dropped says that there were more than maxStorms, and untimed that a frozen clock may have hidden one.
	dropped, untimed bool
}

func (all *storms) note(s storm) {
	switch i := slices.IndexFunc(all.longest, func(other storm) bool { return other.Key == s.Key }); {
	case i < 0 && len(all.longest) == maxStorms:
		all.dropped = true
	case i < 0:
		all.longest = append(all.longest, s)
	case s.lasted >= all.longest[i].lasted:
		all.longest[i] = s
	}
}

// AddTo adds the storms to an audit, whose last kind they are.
func (b *Book) AddTo(r *audit.Report) {
	r.RetryStorms = len(b.storms.longest)
	for _, s := range b.storms.longest {
		r.Findings = append(r.Findings, audit.Finding{
			Kind: audit.RetryStorm, Partition: -1, Count: 1, Offset: -1, LastOffset: -1, Client: s.Client,
			Cause: s.cause(), SavedBy: []string{"a back-off between attempts"}, Start: s.start, Duration: s.lasted,
		})
	}
	doubt := func(applies bool, why string) {
		if applies {
			r.Undecided = append(r.Undecided, audit.Doubt{Kind: audit.RetryStorm, Count: -1, Why: why})
		}
	}
	doubt(b.storms.dropped, fmt.Sprintf("the audit keeps only the first %d", maxStorms))
	doubt(b.storms.untimed, fmt.Sprintf(
		"a client repeated a request %d times in vain, and the manual clock does not tell how fast", suspicious))
}
