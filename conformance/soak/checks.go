//go:build clients

package main

import (
	"fmt"

	"github.com/ksim/ksim/audit"
)

type check struct {
	name, detail string
	ok           bool
}

func checkf(name string, ok bool, format string, arguments ...any) check {
	return check{name, fmt.Sprintf(format, arguments...), ok}
}

func (c check) String() string {
	verdict := "FAIL"
	if c.ok {
		verdict = "ok"
	}
	return fmt.Sprintf("%-4s %-12s %s", verdict, c.name, c.detail)
}

// agreement compares the clients' counts with the audit's. A record that its producer gave up may have had an
// answer that it did not wait for. So may one that timed out: the audit then takes its retry for a new record,
// and the first copy for a loss or for no duplicate. Only such a surplus excuses a difference.
func agreement(clients tally, a audit.Report) []check {
	const both = "%d by the clients, %d by the audit"
	surplus := a.Acknowledged - clients.acknowledged
	unheard := min(max(0, surplus), clients.timedOut)
	moreLost, fewerDuplicated := a.Lost-clients.lost, clients.duplicated-a.Duplicated
	return []check{
		checkf("acknowledged", 0 <= surplus && surplus <= clients.unanswered+min(clients.timedOut, max(0, moreLost+fewerDuplicated)),
			both+"; %d more were given up", clients.acknowledged, a.Acknowledged, clients.unanswered),
		checkf("lost", 0 <= moreLost && moreLost <= unheard, both, clients.lost, a.Lost),
		checkf("duplicated", 0 <= fewerDuplicated && fewerDuplicated <= unheard-max(0, min(moreLost, unheard)), both, clients.duplicated, a.Duplicated),
		checkf("guarantees", clients.broken == 0, "%d records lost with acks=all, or duplicated with idempotence", clients.broken),
		checkf("groups", clients.missed == 0, "%d records missed by a group", clients.missed),
		checkf("isolation", clients.phantoms == 0, "%d records read that were aborted or never sent", clients.phantoms),
	}
}
