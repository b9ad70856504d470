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

// A storm is one connection that repeats one request, in vain, for at least shortestStorm, with no pause as long as a
// back-off. Either each stretch of repeats comes within slowestStretch, which is 200 a second, or the client hardly
// ever waits after an answer, however long that took.
const (
	// shortestStorm outlasts the spin of a client that waits for its next metadata, which may take a second.
	shortestStorm = 2 * time.Second
	// backOff is below what clients wait by default: 100 ms or more, less a jitter of a fifth.
	backOff = 75 * time.Millisecond
	// shortestPoll is how often clients ask while a transaction ends.
	shortestPoll = 20 * time.Millisecond
	// This is four times that pace.
	stretch, slowestStretch = 100, 500 * time.Millisecond
	// suspicious is the fewest repeats that a storm can have at that pace, and fewestSlow at any.
	suspicious, fewestSlow = int(stretch * shortestStorm / slowestStretch), 50
	// A request that follows an answer within atOnce has had no back-off, as a busy machine only makes a wait longer.
	atOnce = slowestStretch / stretch
	// longestStall is the longest pause that is put down to a busy machine.
	longestStall = time.Second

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
	progress int
	// These are in cluster time, so that skipped time is a pause.
	stretchBegan, latest clock.Time
	latestLived          clock.Time
	// whole is all of it, unbroken the part since the last pause, and fast the part at 200 a second.
	whole, unbroken, fast spell
	raging                bool
}

// spell is the end of a streak.
type spell struct {
	// prompt counts the repeats that followed an answer at once.
	repeats, prompt int
	began           clock.Time
	// beganLived is in the time that clients live through, so that skipped time makes no storm longer.
	beganLived clock.Time
}

func (s *spell) lasts(x *Exchange, repeats int) bool {
	return s.repeats >= repeats && x.Lived-s.beganLived >= shortestStorm
}

// isPrompt reports whether at most one in so many repeats came after a wait.
func (s *spell) isPrompt(oneIn int) bool { return (s.repeats-s.prompt)*oneIn <= s.repeats }

// wait returns how long the client has done nothing. If it did not wait for the last answer, the answers set the pace.
func (s *streak) wait(x *Exchange) time.Duration {
	if x.Sent < s.latest {
		return max(atOnce, x.At-s.latest)
	}
	return x.Sent - s.latest
}

// extend adds an exchange, and reports whether it was a repeat. Otherwise the streak begins anew with it.
func (s *streak) extend(x *Exchange, fingerprint Fingerprint, alike bool, progress int) (repeated bool) {
	wait, skipped, fresh := s.wait(x), x.At-s.latest-(x.Lived-s.latestLived), spell{began: x.At, beganLived: x.Lived}
	if !alike || progress != s.progress || wait > longestStall || skipped >= backOff {
		*s = streak{
			api: s.api, fingerprint: fingerprint, progress: progress, stretchBegan: x.At,
			latest: x.At, latestLived: x.Lived, whole: fresh, unbroken: fresh, fast: fresh,
		}
		return false
	}
	for _, part := range [...]*spell{&s.whole, &s.unbroken, &s.fast} {
		if part.repeats++; wait < atOnce {
			part.prompt++
		}
	}
	if wait >= backOff {
		s.unbroken, s.raging = fresh, false
	}
	if x.At-s.latest >= backOff || x.At-s.stretchBegan > slowestStretch {
		s.fast = fresh
	}
	if s.latest, s.latestLived = x.At, x.Lived; s.fast.repeats%stretch == 0 {
		s.stretchBegan = x.At
	}
	return true
}

// judge returns the spell that is a storm, if any, or else why the streak may be one.
func (s *streak) judge(x *Exchange) (stormy *spell, doubt string) {
	spins := s.unbroken.lasts(x, fewestSlow) && s.unbroken.isPrompt(5)
	switch {
	case x.Frozen && s.fast.repeats >= suspicious:
		return nil, "the manual clock does not tell how fast"
	case x.Frozen:
	case s.fast.lasts(x, suspicious):
		return &s.fast, ""
	case spins && x.At-s.unbroken.began < shortestPoll*time.Duration(s.unbroken.repeats):
		return &s.unbroken, ""
	case spins:
		return nil, "never waited after an answer, but those took so long that its timer may have run out meanwhile"
	case s.whole.lasts(x, suspicious) && s.whole.isPrompt(20):
		return nil, "paused only now and then, which may be a back-off or a busy machine"
	}
	return nil, ""
}

// streakOf also reports whether this is the connection's first answer of that API.
func (c *Connection) streakOf(api kmsg.Key) (s *streak, first bool) {
	for i := range c.streaks {
		if c.streaks[i].api == api {
			return &c.streaks[i], false
		}
	}
	c.streaks = append(c.streaks, streak{api: api, latest: clock.LongAgo})
	return &c.streaks[len(c.streaks)-1], true
}

func (c *Connection) watch(t *Tally, x *Exchange, errorCode int16) (news string) {
	s, first := c.streakOf(t.API)
	if x.wrote() { // the usual case, which must cost little
		*t.progress++
		return ""
	}
	inVain, fingerprint := x.inVain(errorCode), s.fingerprint
	if inVain && (s.wait(x) < backOff || t.API == kmsg.Fetch) { // so a client that backs off pays for no fingerprint
		fingerprint = x.fingerprint(errorCode)
	} else if !inVain {
		fingerprint = 0
	}
	alike := inVain && fingerprint == s.fingerprint
	if x.Records != 0 && !alike {
		*t.progress++
	}
	key := Key{Broker: c.broker, API: t.API, Client: x.Client[:min(len(x.Client), longestClient)]}
	if first && inVain && errorCode != code.None {
		c.watchRedials(t, key, x, errorCode)
	}
	if !s.extend(x, fingerprint, alike, *t.progress) {
		return ""
	}
	stormy, doubt := s.judge(x)
	if c.book.storms.suspect(key, doubt); stormy == nil {
		return ""
	}
	seen := storm{key, errorCode, stormy.repeats, stormy.began, x.At - stormy.began}
	if c.book.storms.note(seen); s.raging {
		return ""
	}
	s.raging = true
	return fmt.Sprintf("sees a retry storm of client %q: %s", key.Client, seen.cause())
}

// redials is the failures of a tally that were each the first on a connection.
type redials struct {
	streak
	// lines are the connections of the last two. The end of the newer may not have been seen yet.
	lines [2]*Connection
}

// watchRedials looks for a client that connects anew for each attempt. Many that each back off look the same.
func (c *Connection) watchRedials(t *Tally, key Key, x *Exchange, errorCode int16) {
	if t.redials == nil {
		t.redials = &redials{streak: streak{latest: clock.LongAgo}}
	}
	r, fingerprint := t.redials, x.fingerprint(errorCode)
	alike := fingerprint == r.fingerprint && (r.lines[0] == nil || r.lines[0].closed)
	if r.lines = [2]*Connection{r.lines[1], c}; r.extend(x, fingerprint, alike, *t.progress) {
		if stormy, doubt := r.judge(x); stormy != nil || doubt != "" {
			c.book.storms.suspect(key, "connected anew each time, so it may be one client or many")
		}
	}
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
	// suspects may have had one.
	suspects []suspect
	// dropped says that there were more than maxStorms of either.
	dropped bool
}

type suspect struct {
	Key
	why string
}

func (all *storms) suspect(key Key, why string) {
	switch {
	case why == "" || slices.ContainsFunc(all.suspects, func(s suspect) bool { return s.Key == key }):
	case len(all.suspects) == maxStorms:
		all.dropped = true
	default:
		all.suspects = append(all.suspects, suspect{key, why})
	}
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
	doubt := func(count int, why string) {
		r.Undecided = append(r.Undecided, audit.Doubt{Kind: audit.RetryStorm, Count: count, Why: why})
	}
	for _, s := range b.storms.suspects {
		if !slices.ContainsFunc(b.storms.longest, func(found storm) bool { return found.Key == s.Key }) {
			doubt(1, fmt.Sprintf("client %q sent broker %d the same %s again and again in vain, and %s",
				s.Client, s.Broker, s.API.Name(), s.why))
		}
	}
	if b.storms.dropped {
		doubt(-1, fmt.Sprintf("the audit keeps only the first %d", maxStorms))
	}
}
