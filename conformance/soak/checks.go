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
// answer that it did not wait for.
func agreement(clients tally, a audit.Report) []check {
	const both = "%d by the clients, %d by the audit"
	return []check{
		checkf("acknowledged", clients.acknowledged <= a.Acknowledged && a.Acknowledged <= clients.acknowledged+clients.unanswered,
			both+"; %d more were given up", clients.acknowledged, a.Acknowledged, clients.unanswered),
		checkf("lost", clients.lost == a.Lost, both, clients.lost, a.Lost),
		checkf("duplicated", clients.duplicated == a.Duplicated, both, clients.duplicated, a.Duplicated),
		checkf("guarantees", clients.broken == 0, "%d records lost with acks=all, or duplicated with idempotence", clients.broken),
		checkf("groups", clients.missed == 0, "%d records missed by a group", clients.missed),
		checkf("isolation", clients.phantoms == 0, "%d records read that were aborted or never sent", clients.phantoms),
	}
}
