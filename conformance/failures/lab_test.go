package failures

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// timing is the two timeouts that decide how long a fault takes to show.
type timing struct{ session, heartbeat, lag time.Duration }

var (
	// stock is ksim's default, for which the shipped scripts are written.
	stock = timing{session: 9 * time.Second, heartbeat: 2 * time.Second, lag: 10 * time.Second}
	// brisk shortens the schedules, which wait for these timeouts at most steps.
	brisk = timing{session: 6 * time.Second, heartbeat: 500 * time.Millisecond, lag: 6 * time.Second}
	// patient is for experiments in which no timeout is meant to run out. The session must end within the minute that
	// a broker takes to register, as Kafka 4.4 can make one that has stopped cleanly wait for that.
	patient = timing{session: 25 * time.Second, heartbeat: 2 * time.Second, lag: 30 * time.Second}
)

const (
	checkpointInterval = 250 * time.Millisecond
	// calm is long enough for the followers to hear of a high watermark, and to save it.
	calm         = 2 * time.Second
	pollInterval = 500 * time.Millisecond
	settleLimit  = 90 * time.Second
)

// settings go to both targets. They take out the timers whose phase would decide an outcome.
func (t timing) settings() []string {
	return []string{
		fmt.Sprint("broker.session.timeout.ms=", t.session.Milliseconds()),
		fmt.Sprint("broker.heartbeat.interval.ms=", t.heartbeat.Milliseconds()),
		fmt.Sprint("replica.lag.time.max.ms=", t.lag.Milliseconds()),
		fmt.Sprint("replica.high.watermark.checkpoint.interval.ms=", checkpointInterval.Milliseconds()),
		"replica.fetch.backoff.ms=200",
		"auto.leader.rebalance.enable=false",
		"auto.create.topics.enable=false",
		"log.flush.start.offset.checkpoint.interval.ms=86400000",
		"offsets.topic.num.partitions=1",
		"share.coordinator.state.topic.num.partitions=1",
		"transaction.state.log.num.partitions=1",
	}
}

// shrink is the longest that a stalled follower can stay in an ISR.
func (t timing) shrink() time.Duration { return t.lag + t.lag/2 }

// health is what has been done to a broker.
type health struct{ down, paused, isolated, stalled, full bool }

func (h health) answers() bool   { return !h.down && !h.paused }
func (h health) connected() bool { return h.answers() && !h.isolated }

// fleet is indexed by broker id. The controller is at 0.
type fleet [4]health

func (f *fleet) where(test func(health) bool) []int32 {
	return slices.DeleteFunc(slices.Clone(allBrokers), func(id int32) bool { return !test(f[id]) })
}

// note takes account of a step whose brokers are named by id.
func (f *fleet) note(line string) {
	words := strings.Fields(line)
	if words[0] == "heal" {
		words = append(words, "1", "2", "3")
	}
	for _, word := range words[1:] {
		id, err := strconv.Atoi(word)
		if err != nil && word != "controller" {
			continue
		}
		switch h := &f[id]; words[0] {
		case "kill", "stop", "powerloss", "wipe":
			h.down, h.paused = true, false
		case "start":
			h.down = h.full
		case "fill-disk":
			h.down, h.full = true, true
		case "upgrade": // force is for a release that cannot start
			h.down = slices.Contains(words, "force")
		case "pause", "resume":
			h.paused = words[0] == "pause"
		case "stall", "unstall":
			h.stalled = words[0] == "stall"
		case "isolate":
			h.isolated = true
		case "heal":
			h.isolated, h.stalled, h.down, h.full = false, false, h.down && !h.full, false
		}
	}
}

// lab is one experiment on one target. What it observes goes into its transcript.
type lab struct {
	t       *testing.T
	target  target
	release string
	timing  timing
	// sleep lets time pass. A script's clients run meanwhile.
	sleep func(time.Duration)

	brokers    fleet
	partitions []partition
	replicas   map[partition][]int32
	corrupted  []partition
	// acknowledged holds the records that a producer was told, or with acks=0 believes, to be written.
	acknowledged map[partition][]record

	transcript strings.Builder
	// shown is the last line printed for each partition, which is not repeated.
	shown map[partition]string
}

func newLab(t *testing.T, on target, release string, timing timing) *lab {
	return &lab{
		t: t, target: on, release: release, timing: timing, sleep: time.Sleep,
		replicas: map[partition][]int32{}, acknowledged: map[partition][]record{}, shown: map[partition]string{},
	}
}

func (l *lab) run(experiment func(*lab)) string {
	experiment(l)
	return l.transcript.String()
}

func (l *lab) check(err error) {
	if err != nil {
		l.t.Helper()
		l.t.Fatalf("%v, after:\n%s", err, &l.transcript)
	}
}

// announce puts a step into the transcript, and observe what came of it.
func (l *lab) announce(line string) { l.transcript.WriteString(line + "\n") }

func (l *lab) observe(format string, args ...any) {
	l.announce("  " + fmt.Sprintf(format, args...))
}

// fail does a fault, and after a start waits until the brokers serve.
func (l *lab) fail(line string) { l.begin(line)() }

// begin sets a fault going. No other may begin before finish has returned.
func (l *lab) begin(line string) (finish func()) {
	done := make(chan error, 1)
	go func() { done <- l.target.step(line) }()
	return func() {
		for l.sleep(time.Millisecond); len(done) == 0; {
			l.sleep(10 * time.Millisecond)
		}
		l.check(<-done)
		l.brokers.note(line)
		if strings.HasPrefix(line, "start ") || strings.HasPrefix(line, "upgrade ") {
			l.until(settleLimit, func() bool { v, agreed := l.agreedView(); return agreed && l.inSync(v) })
		}
	}
}

func (l *lab) until(limit time.Duration, reached func() bool) bool {
	return l.poll(pollInterval, limit, reached)
}

func (l *lab) poll(interval, limit time.Duration, reached func() bool) bool {
	for deadline := time.Now().Add(limit); !reached(); l.sleep(interval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// settle waits until the faults that were done by an instant have had all their effects: the brokers agree on who
// is left, each healthy follower is in sync, each stalled one has had its time to fall out, and all is calm.
func (l *lab) settle(since time.Time) {
	if len(l.brokers.where(health.connected)) == 0 {
		l.sleep(l.timing.session + l.timing.heartbeat + calm)
		return
	}
	stalls := len(l.brokers.where(func(h health) bool { return h.stalled && h.connected() })) > 0
	var last view
	changed, elected := time.Now(), since
	settled := l.until(settleLimit, func() bool {
		now, agreed := l.agreedView()
		if !agreed || !now.equal(last) {
			changed = time.Now()
		}
		if agreed && last != nil && !now.sameLeaders(last) || !agreed && last == nil {
			elected = time.Now()
		}
		if agreed {
			last = now
		}
		return agreed && l.inSync(now) && time.Since(changed) >= calm && (!stalls || time.Since(elected) >= l.timing.shrink()+calm)
	})
	if !settled {
		l.observe("not settled")
	}
}

func (l *lab) inSync(v view) bool {
	for p, state := range v {
		for _, id := range l.replicas[p] {
			if h := l.brokers[id]; state.leader > 0 && h.connected() && !h.stalled && !slices.Contains(state.isr, id) &&
				!l.isBehindDamage(p, id, state.leader) {
				return false
			}
		}
	}
	return true
}

// repairs are the steps that bring back every broker, one at a time so that their order is no race.
func (f *fleet) repairs() (lines []string) {
	if len(f.where(func(h health) bool { return h.isolated || h.stalled || h.full })) > 0 {
		lines = append(lines, "heal")
	}
	for _, id := range allBrokers {
		if f[id].paused {
			lines = append(lines, fmt.Sprint("resume ", id))
		} else if f[id].down && !f[id].full {
			lines = append(lines, fmt.Sprint("start ", id))
		}
	}
	return lines
}
