package search

import (
	"fmt"
	"strings"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/trace"
)

// workload is what clients do while faults strike, and what they were promised. It speaks only in
// steps, so drawing, running and shrinking know nothing about it.
type workload interface {
	topics() []string
	// defaults are settings that the user's replace.
	defaults() config.Values
	// opening returns the steps that come before the first fault.
	opening(dice chaos.Dice) []move
	// draw returns a step of client work. It must end by itself or in closing, also in the background.
	draw(dice chaos.Dice) move
	// closing returns the steps that follow the last repair.
	closing() []string
	// promises must hold once the cluster has settled. The gravest comes first.
	promises() []promise
	// achieved counts the records that an event shows to be acknowledged or committed.
	achieved(e *trace.Event) int
}

// promise is a check and the kind of its failure or, without a kind, a step that later checks need.
type promise struct {
	line string
	kind Kind
}

const nothingLost = "expect audit lost=0"

// The names of the workloads.
const (
	Produce      = "produce"
	Transactions = "transactions"
	Share        = "share"
)

// vocabulary is how reports speak of a workload.
type vocabulary struct{ clean, achieved, tested string }

var vocabularies = map[string]vocabulary{
	Produce: {"No acknowledged record was lost", "records acknowledged", "acknowledged writes"},
	Transactions: {"No record was lost, duplicated or read from an aborted transaction,", "records committed",
		"committed transactions"},
	Share: {
		"No record was lost, passed over or delivered after it was accepted,",
		"records acknowledged", "acknowledged writes",
	},
}

// producing writes records, and was promised that none of those acknowledged is lost.
type producing struct {
	acks     string
	patience time.Duration
	// keyed is for a compacted topic, which refuses records without a key.
	keyed bool
}

func (producing) topics() []string { return []string{"orders"} }

func (producing) defaults() config.Values   { return nil }
func (producing) opening(chaos.Dice) []move { return nil }
func (producing) closing() []string         { return nil }
func (producing) promises() []promise       { return []promise{{nothingLost, Loss}} }

// losses says why the check nothingLost fails.
func losses(c *core.Cluster) string {
	_, lines, _ := strings.Cut(fmt.Sprint(c.Audit().Err(audit.Lost)), "\n")
	return lines
}

func (w producing) draw(dice chaos.Dice) move {
	// A write that is given up early leaves a tail that is stored but not committed.
	timeout := chaos.Pick(dice, time.Second, w.patience)
	m := move{line: "produce orders acks=" + w.acks, options: append(make([]string, 0, 2), "timeout="+timeout.String())}
	if w.keyed {
		m.line += " key=k{n}"
	}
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
