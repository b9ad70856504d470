package frontend

import (
	"math"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/quota"
)

// Admission is what the connection rates make of a new connection: it waits until At, and is then served or closed.
type Admission struct {
	At      clock.Time
	Refused bool
}

// acceptors measure how fast one process gets connections.
type acceptors struct {
	all       quota.Rate
	listeners quota.Accounts[string, acceptor]
	addresses quota.Accounts[string, quota.Rate]
}

// acceptor takes a listener's connections one at a time, so each waits for the throttles of those before it.
type acceptor struct {
	quota.Rate
	freeAt clock.Time
}

// Admit counts a real client's new connection. Something happens in the cluster at the instant that it returns.
func Admit(p *node.Process, listener config.Listener, host string) Admission {
	now := p.Queue.Now()
	brokerLimit, ownLimit := listener.BrokerValue("max.connection.creation.rate").Count(), math.MaxInt32
	if own, given := listener.Own(quota.BrokerConnections); given {
		ownLimit = own.Count()
	}
	hostLimit, hostIsBound := quota.FindForAddress(p.Image, host)
	if !hostIsBound && min(brokerLimit, ownLimit) == math.MaxInt32 {
		return Admission{At: now}
	}
	rates, window := node.Local(p, func(*node.Process) *acceptors { return &acceptors{} }), quotaWindow(p)
	own := rates.listeners.Of(listener.Name, now)
	at := max(now, own.freeAt)
	count := func(rate *quota.Rate, limit float64) time.Duration {
		rate.Add(window, at, 1)
		return min(rate.Throttle(window, at, limit), window.Length)
	}
	tell := func(name, outcome string, lasts time.Duration) {
		p.Env.Throttles.Add(quota.Cause{Broker: p.ID, Quota: name, IP: host}, lasts)
		p.Remark("%s a connection from %s after %v: it is over %s", outcome, host, lasts, name)
	}
	if wait := max(count(&rates.all, float64(brokerLimit)), count(&own.Rate, float64(ownLimit))); wait > 0 {
		at += wait
		tell(quota.BrokerConnections, "will take", at-now)
	}
	own.freeAt = at
	admission := Admission{At: at}
	if hostIsBound {
		rate := rates.addresses.Of(host, now)
		if wait := count(rate, hostLimit); wait > 0 {
			for _, counted := range []*quota.Rate{rate, &rates.all, &own.Rate} {
				counted.Add(window, at, -1)
			}
			admission = Admission{At: at + wait, Refused: true}
			tell(quota.Connections, "will close", admission.At-now)
		}
	}
	p.Queue.After(nil, admission.At-now, func() {})
	return admission
}
