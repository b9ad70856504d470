package search

import (
	"strings"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/trace"
)

// workload is what clients do while faults strike, and what they were promised. It speaks only in
// steps, so drawing, running and shrinking know nothing about it.
type workload interface {
	topics() []string
	// draw returns a step of client work. It must end by itself, also in the background.
	draw(dice chaos.Dice) move
	// promise is a check that must hold once the cluster has recovered.
	promise() string
	// betrayal says how the promise was broken.
	betrayal(c *core.Cluster) string
	// achieved counts the records that an event shows to be acknowledged.
	achieved(e *trace.Event) int
}

// producing writes records, and was promised that none of those acknowledged is lost.
type producing struct {
	acks     string
	patience time.Duration
}

func (producing) topics() []string { return []string{"orders"} }

func (producing) promise() string { return "expect audit lost=0" }

func (producing) betrayal(c *core.Cluster) string {
	var lines []string
	for _, f := range c.Audit().Findings {
		if f.Kind == audit.Lost || f.Kind == audit.Mismatched {
			lines = append(lines, f.String())
		}
	}
	return strings.Join(lines, "\n")
}

func (w producing) draw(dice chaos.Dice) move {
	// A write that is given up early leaves a tail that is stored but not committed.
	timeout := chaos.Pick(dice, time.Second, w.patience)
	m := move{line: "produce orders acks=" + w.acks, options: []string{"timeout=" + timeout.String()}}
	switch dice.IntN(8) {
	case 0:
		m.options = append(m.options, "count=3")
	case 1:
		m.options = append(m.options, "count=1 background") // one option: without a count it would never end
	case 2:
		m.options = append(m.options, "count=3 rate=1 background")
	case 3:
		m.options = append(m.options, "retries=0")
	}
	return m
}

func (producing) achieved(e *trace.Event) int {
	if e.Kind == trace.Answer && e.Code == code.None || e.Kind == trace.Write && e.Acks == 0 {
		return int(e.End - e.Offset)
	}
	return 0
}
