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

// agreement compares the clients' counts with the audit's. A record that its producer gave up may have had
// an answer that it did not wait for, and a copy that is undecided may have counted as a record of its own.
func agreement(clients tally, a audit.Report) []check {
	surplus := a.Acknowledged - clients.acknowledged
	copies, _ := doubted(a, audit.Duplicated)
	return []check{
		checkf("acknowledged", 0 <= surplus && surplus <= clients.unanswered+copies,
			both+"; %d more were given up", clients.acknowledged, a.Acknowledged, clients.unanswered),
		agrees(a, audit.Lost, clients.lost), agrees(a, audit.Duplicated, clients.duplicated),
		agrees(a, audit.Reordered, clients.reordered),
		checkf("guarantees", clients.broken == 0, "%d records lost with acks=all, or duplicated with idempotence",
			clients.broken),
		checkf("groups", clients.missed == 0, "%d records missed by a group", clients.missed),
		checkf("isolation", clients.phantoms == 0, "%d records read that were aborted or never sent", clients.phantoms),
	}
}

const both = "%d by the clients, %d by the audit"

// agrees lets the audit fall short only by what it calls undecided. An audit without a limit to its doubt says nothing.
func agrees(a audit.Report, kind audit.Kind, truth int) check {
	count := a.Count(kind)
	more, limited := doubted(a, kind)
	return checkf(string(kind), limited && count <= truth && truth <= count+more, both+", and %d undecided",
		truth, count, more)
}

func doubted(a audit.Report, kind audit.Kind) (most int, limited bool) {
	limited = true
	for _, d := range a.Undecided {
		if d.Kind == kind {
			most, limited = most+max(0, d.Count), limited && d.Count >= 0
		}
	}
	return most, limited
}
