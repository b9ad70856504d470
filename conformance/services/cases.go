//go:build clients

package main

import (
	"slices"
	"strings"
)

// A service is correct as its command stands. With --mistake=NAME it makes that mistake.
type service struct {
	name     string
	command  []string
	flags    []string // of ksim check
	mistakes []string
}

var (
	orders   = []string{"--topic=orders:3", "--input=orders=data/orders.jsonl"}
	invoices = with(orders, "--topic=invoices:3")
	trends   = []string{"--topic=searches:2", "--input=searches=data/searches.txt", "--topic=trends:2", "--once=trends"}
)

// services is the table of cases. Its paths start from this folder.
var services = []service{
	{"invoices", []string{"bin/invoices"}, invoices,
		[]string{"commit-first", "dropped-error", "no-flush", "acks-1", "no-commit"}},
	{"invoices-848", []string{"bin/invoices", "--kip-848"}, invoices,
		[]string{"commit-first"}},
	{"invoices-static", []string{"bin/invoices", "--static"}, invoices,
		[]string{"no-flush"}},
	{"payouts", []string{"bin/payouts"},
		with(orders, "--topic=payouts:3", "--once=payouts"),
		[]string{"offsets-outside", "commit-after-error"}},
	{"statements", []string{"bin/payouts", "--statements"},
		with(orders, "--topic=payouts:3", "--topic=statements", "--once=payouts,statements"),
		[]string{"read-uncommitted"}},
	{"alerts", []string{"bin/alerts"},
		[]string{"--topic=logs:2", "--input=logs=data/logs.jsonl", "--topic=alerts:2", "--ordered=alerts"},
		[]string{"mark-first", "default-acks", "off-by-one", "start-at-newest", "retry-later"}},
	{"shipping", []string{"bin/shipping"},
		with(orders, "--topic=picks:2", "--topic=labels", "--topic=orders.dead", "--dead-letter=orders.dead"),
		[]string{"read-message", "default-acks", "async-writer", "dropped-dead-letter"}},
	{"discounts", []string{"bin/discounts"},
		with(orders, "--input=tiers=data/tiers.jsonl", "--topic=discounts:2"),
		[]string{"table-race"}},
	{"refunds", []string{"bin/refunds"},
		with(orders, "--schema=orders-value=data/order.avsc", "--topic=refunds:2", "--topic=orders.dead",
			"--dead-letter=orders.dead"),
		[]string{"any-error-is-poison"}},
	{"packer", []string{"bin/packer"},
		with(orders, "--topic=parcels:2", "--init=data/packers.ksim"),
		[]string{"accept-first"}},
	{"uploader", []string{"bin/uploader", "--file=data/readings.txt"},
		[]string{"--topic=readings:2", `--effects=cat "$KSIM_DIR/sent.log"`},
		[]string{"report-first", "acks-1"}},
	{"ledger", python("python/ledger.py", "--static"),
		with(orders, "--effects=python3 python/rows.py entries", "--once=effects"),
		[]string{"no-dedupe", "commit-first"}},
	{"balances", python("python/ledger.py"),
		with(orders, "--effects=python3 python/rows.py balances", "--once=effects"),
		[]string{"memory-dedupe", "stale-offsets"}},
	{"journal", python("python/journal.py"),
		with(orders, "--effects=python3 python/rows.py entries", "--once=effects"),
		[]string{"no-fence"}},
	{"router", python("python/router.py"),
		with(orders, "--topic=review", "--topic=approved:2"),
		[]string{"auto-commit-workers", "no-delivery-report", "no-flush-on-exit"}},
	{"emails", []string{"node", "node/emails.mjs"},
		with(orders, "--topic=emails:2", "--ordered=emails"),
		[]string{"no-await", "caught-error", "parallel-sends"}},
	{"points", []string{"node", "node/points.mjs"},
		with(orders, "--topic=points:3", "--once=points"),
		[]string{"random-transactional-id", "offsets-outside"}},
	{"receipts", java("Receipts"),
		with(orders, "--topic=receipts:3", "--topic=orders-dlt:3", "--dead-letter=orders-dlt"),
		[]string{"unawaited-send", "caught-exception"}},
	{"trends", java("Trends"), trends,
		[]string{"at-least-once", "no-changelog"}},
	{"trends-1071", java("-Dgroup.protocol=streams", "Trends"), trends,
		[]string{"at-least-once"}},
}

func python(arguments ...string) []string {
	return with([]string{"../clients/python/.venv/bin/python"}, arguments...)
}

// java's first two flags shorten its start.
func java(arguments ...string) []string {
	return with([]string{
		"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", "bin/classes:../clients/java/target/lib/*",
	}, arguments...)
}

// The rows of the table of results.
const (
	inGo      = "Go"
	inScripts = "Python and Node"
	inJava    = "Java"
)

func (s service) row() string {
	switch {
	case strings.HasPrefix(s.command[0], "bin/"):
		return inGo
	case s.command[0] == "java":
		return inJava
	}
	return inScripts
}

func with(words []string, more ...string) []string { return slices.Concat(words, more) }

// A testCase is a service with one mistake, or with none.
type testCase struct {
	service
	mistake string
}

const noMistake = "none"

func allCases() (cases []testCase) {
	for _, s := range services {
		for _, mistake := range with([]string{noMistake}, s.mistakes...) {
			cases = append(cases, testCase{s, mistake})
		}
	}
	return cases
}

func (c testCase) String() string { return c.name + "/" + c.mistake }

func mistakeFlag(mistake string) string { return "--mistake=" + mistake }

// checkArguments are those of the ksim command that checks the case.
func (c testCase) checkArguments(extra ...string) []string {
	return slices.Concat([]string{"check"}, c.flags, extra, []string{"--"}, c.command, []string{mistakeFlag(c.mistake)})
}
