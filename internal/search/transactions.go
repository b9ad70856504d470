package search

import (
	"time"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/trace"
)

const (
	processStep = "process orders invoices transaction="
	outputCheck = "expect output orders invoices "
)

// transacting copies one topic to another in transactions, and was promised that a read_committed
// reader finds each committed record there once, and no other.
type transacting struct{ patience time.Duration }

func (transacting) topics() []string { return []string{"orders", "invoices"} }

// defaults spare each run, and each story, the elections of 100 partitions that nobody uses.
func (transacting) defaults() config.Values {
	return config.Values{"offsets.topic.num.partitions": "2", "transaction.state.log.num.partitions": "2"}
}

func (w transacting) opening(dice chaos.Dice) []move {
	moves := []move{w.processor(dice, "app")}
	if dice.IntN(8) > 0 { // in time for the coordinators' topics, which cannot be made with a broker down
		moves = append(moves, move{line: "advance 1s"})
	}
	if dice.IntN(2) == 0 {
		moves = append(moves, move{line: "produce orders count=20 rate=30/m background"})
	}
	return moves
}

func (w transacting) processor(dice chaos.Dice, id string) move {
	m := move{line: processStep + id + " background"}
	m.offer(dice, "", "records=1", "records=2")
	m.offer(dice, "", "", "interval=300ms", "interval=2s")
	m.offer(dice, "", "", "abort-every=2", "abort-every=3")
	m.offer(dice, "", "", "", "crash-every=3")
	m.offer(dice, "", "timeout=3s", "timeout="+w.patience.String(), "request-timeout=2s")
	m.offer(dice, "", "session-timeout=6s", "session-timeout=6s", "session-timeout=6s")
	m.offer(dice, "", "transaction-timeout=3s")
	m.offer(dice, "", "", "transaction-version=1")
	return m
}

func (w transacting) draw(dice chaos.Dice) move {
	m := move{line: "produce orders"}
	switch dice.IntN(12) {
	case 0: // with the same id it fences the first, and with another it takes partitions from it
		m = w.processor(dice, chaos.Pick(dice, "app", "rival"))
		m.options = append(m.options, "for="+chaos.Pick(dice, 3*time.Second, w.patience).String())
		return m
	case 1, 2, 3, 4: // a transaction needs all its partitions and coordinators, so it must outlast a failover
		return move{line: "produce orders rate=15/m for=" + (2 * w.patience).String(),
			options: []string{"timeout=3s", "request-timeout=1s"}}
	case 5, 6, 7:
		m.line += " transaction=feed"
		m.offer(dice, "", "abort")
		m.offer(dice, "", "", "transaction-version=1")
	}
	m.offer(dice, "timeout=1s", "timeout="+w.patience.String())
	m.offer(dice, "", "count=3", "count=3 rate=1", "count=3 rate=1 background")
	return m
}

// closing lets every transaction that was left open time out.
func (transacting) closing() []string { return []string{"end", "advance 2m"} }

func (transacting) promises() []promise {
	return []promise{
		{line: processStep + "app"},
		{outputCheck + "aborted=0", AbortedRead},
		{outputCheck + "duplicated=0", Duplicate},
		{outputCheck + "withheld=0", Stuck},
		{"expect result error=none", Stuck},
		{outputCheck + "missing=0 unexpected=0", Loss},
		{nothingLost, Loss},
	}
}

func (transacting) achieved(e *trace.Event) int {
	if e.Kind == trace.Client {
		return int(e.Offset)
	}
	return 0
}
