// Package observe feeds the audit, the trace and the check of invariants. It implements the observers that brokers,
// coordinators and the front end declare, and may look at anything, but changes nothing that they can see.
package observe

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/requests"
	"github.com/ksim/ksim/internal/shareaudit"
	"github.com/ksim/ksim/internal/trace"
)

// Observer watches one cluster.
type Observer struct {
	// WithoutClients is a topic whose outages are no findings, as they keep no client from writing.
	WithoutClients string
	Trace          trace.Log
	Ledger         ledger.Ledger
	Shares         shareaudit.Book
	Requests       requests.Book
	// Hidden is the time that was skipped since the first real client connected.
	Hidden time.Duration
	// Frontend has the requests that are under way.
	Frontend *frontend.Frontend

	env        *node.Environment
	nodes      *node.Set
	controller *controller.Controller
	notice     func(text string)
	started    bool

	outages outageWatch
	eras    eras
	cast    cast

	refusedMarkers map[refusedMarker]bool
}

// Watch prepares the observer for a cluster that has no brokers yet. notice shows the user a text.
func (o *Observer) Watch(nodes *node.Set, c *controller.Controller, notice func(text string)) {
	o.env, o.nodes, o.controller, o.notice = nodes.Env, nodes, c, notice
	o.Trace.EventsOnly, o.Ledger.Cluster, o.outages.Observer = true, ledgerView{o}, o
}

// Started begins the trace, which leaves out how a cluster starts, since that is always the same. eventsOnly keeps
// changes of state out of it too.
func (o *Observer) Started(eventsOnly bool) {
	o.started, o.Trace.EventsOnly = true, eventsOnly
	o.traceConditions()
}

func (o *Observer) now() clock.Time { return o.env.Queue.Now() }

// Record adds an event to the trace, at the present time.
func (o *Observer) Record(e trace.Event) {
	if o.started {
		e.At = o.now()
		o.Trace.Add(e)
	}
}

// InstantEnded must be called before time moves on.
func (o *Observer) InstantEnded() { o.outages.review() }

// Age lets a long run forget, by the time that real clients have lived through.
func (o *Observer) Age() {
	if now := o.env.ClientQueue.Now(); o.Trace.Age(now) {
		o.Ledger.Age(now)
	}
}

// BrokerActed records what a broker did, or what was done to it.
func (o *Observer) BrokerActed(broker int32, what string) {
	o.Record(trace.Event{Kind: trace.Broker, Broker: broker, Note: what})
}

// Remark records something that a broker saw.
func (o *Observer) Remark(broker int32, text string) {
	o.Record(trace.Event{Kind: trace.Notice, Broker: broker, Note: text})
}

// Notice is Remark that also tells the user.
func (o *Observer) Notice(broker int32, text string) {
	e := trace.Event{Kind: trace.Notice, Broker: broker, Note: text}
	o.Record(e)
	o.notice(e.Text())
}

// ConditionsChanged looks at the brokers and the faults anew.
func (o *Observer) ConditionsChanged() {
	o.traceConditions()
	o.outages.conditionsChanged = true
	o.metadataChanged()
}
