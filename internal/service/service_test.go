package service_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/service/testdata/billing"
	"github.com/ksim/ksim/internal/steps"
)

func run(t *testing.T, options service.Options, text string) script.Result {
	load := func() (*steps.Script, error) { return steps.Parse("test", text) }
	return script.Run(t.Context(), script.Source{Name: "test", Load: load, Service: options}, io.Discard)
}

func callbacks(style billing.Style) service.Options {
	return service.Options{
		Func:    func(ctx context.Context, r service.Run) error { return style.Run(ctx, r.Addrs, r.Dir) },
		Effects: func(_ context.Context, r service.Run) ([]string, error) { return billing.Ledger(r.Dir) },
	}
}

// sideBySide runs subtests all at once, as they mostly wait. t.Parallel would take one for each core.
func sideBySide[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	var all sync.WaitGroup
	for name, c := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	all.Wait()
}

// story is a script for the billing service. The faults end in check-service.
type story struct {
	style            billing.Style
	patience, faults string
	// kind is "" if the script must pass. The report must hold each of told.
	kind service.Kind
	told []string
}

// The latency can be short, since what this service has not written by its commit it never writes.
const opening = `
cluster group.initial.rebalance.delay.ms=0
topic orders
topic invoices replicas=1,2,3
topic dead
service latency=20ms patience=%s billing
input orders key=ada value=o-100 value=o-101
want invoices key=ada value="invoice for o-100" value="invoice for o-101"
start-service
run-until ready
`

func (s story) tell(t *testing.T) {
	text := fmt.Sprintf(opening, cmp.Or(s.patience, "1m")) + strings.ReplaceAll(s.faults, "; ", "\n")
	result := run(t, callbacks(s.style), text)
	if s.kind == "" && result.Verdict == script.Passed {
		return
	}
	if result.Verdict != script.Failed || result.Service.Finding == nil || result.Service.Finding.Kind != s.kind {
		t.Fatalf("want the finding %q, but the script is %s: %s", s.kind, result.Verdict, result.Explanation())
	}
	for _, part := range s.told {
		if !strings.Contains(result.Reason, part) {
			t.Errorf("the report does not say %q:\n%s", part, result.Reason)
		}
	}
}

const (
	atWrite  = "catch produce topic=invoices; feed; run-until caught; expect service caught>=1; "
	atCommit = "catch offsetcommit; feed; run-until caught; expect service caught>=1; "
	restart  = "kill-service; expect service running=false; start-service; "
	takeOver = "freeze-service 1; evict-service 1; start-service 2; "
	refused  = atWrite + "refuse TOPIC_AUTHORIZATION_FAILED; "
	failOver = atWrite + "stall 2 3 topic=invoices; let-go; wait partition invoices/0 log-end>=1; "
	// Without this wait, the SIGTERM of check-service may come before the commit, and cause a replay.
	committed = "wait offset billing orders/0 lag=0; "
	outrun    = takeOver + "input orders value=o-102; feed; wait offset billing orders/0 committed=3; thaw-service 1; "
	rewound   = "wait offset billing orders/0 committed=2; "
	booked    = `want effects value="booked o-100" value="booked o-101"; `
)

func TestACorrectServiceSurvives(t *testing.T) {
	t.Parallel()
	const once = committed + "check-service once=invoices"
	sideBySide(t, map[string]string{
		"no fault":              booked + "feed; " + committed + "check-service once=invoices,effects",
		"a crash at a write":    atWrite + restart + once,
		"a crash at a commit":   atCommit + restart + "check-service ordered=invoices",
		"a refused write":       refused + once + "; expect service starts>=2",
		"a lost answer":         "catch produce after-apply; feed; run-until caught; hang-up; " + once,
		"SIGTERM":               atWrite + "terminate-service; let-go; run-until stopped; check-service",
		"a failover":            failOver + "kill service:caught; unstall all; settle; check-service",
		"a request never comes": "catch endtxn; feed; run-until caught; expect service caught=0; check-service",
		"a write by its record": "catch produce topic=invoices value=<any>o-101; feed; run-until caught; " +
			"wait partition invoices/0 log-end=1; expect service caught=1; let-go; " + once,
		"a takeover": atWrite + takeOver + committed + "thaw-service 1; check-service",
	}, func(t *testing.T, faults string) { story{style: billing.AtLeastOnce, faults: faults}.tell(t) })
}

func TestALateCommitOfWorkInHandIsNoFinding(t *testing.T) {
	t.Parallel()
	const rejoined = "wait group billing state=Stable members=2; let-go; "
	story{style: billing.CommitsLate, faults: atWrite + outrun + rejoined + rewound + "check-service"}.tell(t)
}

func TestADeadLetterExcusesALossOnlyIfAskedTo(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]story{
		"asked":     {style: billing.DeadLetters, faults: refused + "check-service dead-letter=dead"},
		"not asked": {style: billing.DeadLetters, faults: refused + "check-service", kind: service.Missing},
	}, func(t *testing.T, s story) { s.tell(t) })
}

func TestAMistakeIsFoundAndExplained(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]story{
		"a commit before the work": {
			style:  billing.CommitsFirst,
			faults: atWrite + restart + "check-service",
			kind:   service.Missing,
			told:   []string{"2 outputs are missing", "orders/0 offset 0", "committed offset 2", "before the work"},
		},
		"a dropped error": {
			style: billing.DropsErrors, faults: refused + "check-service", kind: service.Missing,
			told: []string{"1 output is missing", "refused with TOPIC_AUTHORIZATION_FAILED", "drops the error"},
		},
		"acks=1": {
			style: billing.AcksOne, kind: service.Missing, told: []string{"acks=1", "Use acks=all"},
			faults: failOver + committed + "kill 1; unstall all; settle; check-service",
		},
		"a start at the end": {
			style: billing.StartsAtTheEnd, faults: atWrite + restart + "check-service", kind: service.Missing,
			told: []string{"auto.offset.reset=earliest"},
		},
		"a repeated write": {
			style:  billing.AtLeastOnce,
			faults: atCommit + restart + committed + "check-service once=invoices",
			kind:   service.Duplicated,
			told:   []string{"invoices/0 offset 2", "OffsetCommit", "outside a transaction"},
		},
		"a repeated effect": {
			style:  billing.AtLeastOnce,
			faults: booked + atCommit + restart + committed + "check-service once=effects",
			kind:   service.Duplicated,
			told:   []string{"line 3 of the effects", "not idempotent"},
		},
		"an output that nobody wants": {
			style:  billing.AtLeastOnce,
			faults: "input orders value=o-102; feed; " + committed + "check-service once=invoices",
			kind:   service.Unexpected,
			told:   []string{"invoice for o-102"},
		},
		"a commit from before a rebalance": {
			style:  billing.InsistsOnCommit,
			kind:   service.Rewound,
			told:   []string{"instance 1 committed offset 2 on orders/0", "instance 2 had committed 3"},
			faults: atCommit + outrun + "let-go; " + rewound + "check-service",
		},
		"a retry out of turn": {
			style:  billing.RetriesLast,
			faults: refused + committed + "check-service ordered=invoices",
			kind:   service.Reordered,
			told:   []string{"out of order in invoices"},
		},
	}, func(t *testing.T, s story) { s.tell(t) })
}
