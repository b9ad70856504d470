package core

import (
	"fmt"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/core/observe"
	"github.com/ksim/ksim/internal/requests"
	"github.com/ksim/ksim/internal/trace"
)

// records is what the observer has made of the cluster's past.
type records struct{ of *observe.Observer }

// Audit tells what has become of the clients' data so far. It changes nothing.
func (r records) Audit() audit.Report {
	report := r.of.Ledger.Report()
	r.of.Shares.AddTo(&report)
	r.of.Requests.AddTo(&report)
	return report
}

// Requests returns the counts of clients' requests.
func (r records) Requests() *requests.Book { return &r.of.Requests }

// Traffic grows whenever records are acknowledged to a client or reach one.
func (r records) Traffic() int { return r.of.Ledger.Traffic() }

// Trace returns the record of events.
func (r records) Trace() *trace.Log { return &r.of.Trace }

// Record adds an event to the trace, at the present time.
func (r records) Record(e trace.Event) { r.of.Record(e) }

// Act adds to the applications' story, at the present time.
func (r records) Act(a trace.Act) { r.of.Act(a) }

// Launched says that all who use a listener from now on are one instance of a service.
func (r records) Launched(instance string, listener int) { r.of.Launched(instance, listener) }

// Notice tells the user about something that a broker saw, and records it.
func (r records) Notice(broker int32, format string, args ...any) {
	r.of.Notice(broker, fmt.Sprintf(format, args...))
}

// CheckInvariants has the cluster check itself after every event from now on. The observer lists the invariants.
func (r records) CheckInvariants() { r.of.CheckInvariants() }

// ChecksInvariants reports whether CheckInvariants was called.
func (r records) ChecksInvariants() bool { return r.of.ChecksInvariants() }

// BrokenInvariants returns the trace's events that tell of one, at most one for each partition.
func (r records) BrokenInvariants() []trace.Event { return r.of.BrokenInvariants() }
