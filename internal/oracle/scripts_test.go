package oracle

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A pattern is steps, parted by semicolons. {NAME} stands for one of that name's patterns, and
// {a|b|} for one of those listed. {p} is one partition throughout a move, and {t} its topic.
var words = map[string][]string{
	"cluster": {"cluster brokers={3|3|5} kafka-version={4.4|4.4|4.0|3.9} seed={1|2|3} log.retention.check.interval.ms=2000 offsets.topic.num.partitions=1 transaction.state.log.num.partitions=1"},
	"topics":  {"topic a partitions={1|1|2} {layout}; topic b {layout}; topic __transaction_state partitions=1 replicas={1,2,3|3,4,5|3,4,5}"},
	"layout":  {"replicas={1,2,3|1,2,3|2,1|1} min.insync.replicas={1|2} {||unclean.leader.election.enable=true} {|||flush.messages=1} {policy}"},

	"B":     {"1", "2", "3", "leader:{p}", "leader:{p}", "followers:{p}"},
	"one":   {"1", "2", "3", "leader:{p}", "leader:{p}"},
	"pause": {"advance {1ms|50ms|300ms|1s|1s|3s|10s|16s}"},
	"for":   {"", "", "for={200ms|1s|3s|9s}"},
	"crash": {"kill", "kill", "stop", "powerloss", "wipe", "pause", "isolate", "blackhole"},

	"pace": {"count={1|1|2|3}", "count={2|5|9} rate={10|50|1000}", "count={3|8|20} rate={2|10|50} background", "count={1|2} background"},
	"terms": {
		"", "", "in-flight=1", "acks=0", "acks=1", "acks=1", "acks=1 in-flight=1", "acks=1 retries={0|1}",
		"idempotent=off", "idempotent=off in-flight={1|2|9}", "retries=0",
	},
	"patience": {"timeout=12s", "timeout=12s request-timeout=1s", "timeout=2s request-timeout=500ms"},
	"write":    {"produce {{p}|{p}|{t}} {pace} {terms} {patience} {client} {payload}"},
	"burst":    {"produce {p} count=9 rate={10|50} {acks=1|idempotent=off|{terms}} {patience} {client} {payload}"},
	"error":    {"NOT_LEADER_OR_FOLLOWER", "NOT_ENOUGH_REPLICAS", "REQUEST_TIMED_OUT after-apply", "NOT_ENOUGH_REPLICAS_AFTER_APPEND after-apply", "INVALID_RECORD"},
	"mishap":   {"error={error}", "error={error}", "drop=request", "drop=response", "drop=response", "delay={300ms|2s}", "delay=2s after-apply", "hold"},
	"often":    {"count=1", "count=1", "count=3", "chance=0.3 count=5"},

	"txn":         {"transaction={x|x|y} transaction-version={1|2} transaction-timeout={5s|20s} {patience}"},
	"transaction": {"produce {{p}|{t}} {pace} {txn} {||abort} {payload}"},
	"processor":   {"process a b records={1|2|5} interval={0s|300ms|2s} session-timeout=6s give-up=15s background {client}"},
	"group":       {"g", "g", "h"},
	"read":        {"consume {{p}|{t}} group={group} {reader}", "consume {t} {client} isolation=read_committed timeout=5s"},
	"reader": {
		"{client} timeout=5s {|max=1|max=3} {|poll=5} {|isolation=read_committed} {||reset=latest} {|auto-commit=on} {||background for=3s}",
	},
}

// themes are lists of moves. A script has some of them, so that scripts differ in kind.
var themes = [][]string{
	{ // brokers
		"{crash} {B} {for}", "{crash} {one}; {pause}", "start all; resume all; {pause}", "fail-disk {one} for=3s", "flush {one}",
		"stall followers:{p}; {write}; {crash} leader:{p} {for}; heal; {pause}",
		"elect {p} broker={1|2|3}", "elect {p} broker={1|2|3} unclean", "rolling-restart", "reassign {p} replicas={1,2|3,2|3,1,2|2}",
		"stop {one}; {write}; stop all; start {1|2|3}; advance 1s; elect {p} unclean; {write}",
	},
	{ // links
		"stall {B} {for}", "lag {B} {100ms|2s} {for}", "latency {B} {|clients} {20ms|200ms|700ms} {for}", "disconnect {B}",
		"cut {one} {clients|controller} {|oneway} {for}", "cut clients {one} oneway {for}", "freeze-metadata {one} {for}; elect {p} broker={1|2|3}",
		"isolate leader:{p}; {write}; {pause}; {write}",
	},
	{ // requests
		"inject produce {mishap} {often}", "inject produce {mishap} {often}; {write}", "release",
		"latency all clients 100ms; inject produce {mishap} {often}; {burst}", "latency all clients 100ms; {burst} background; {pause}; inject produce {mishap} {often}; {burst}",
	},
	{ // deletion
		"trim {p} {-1|-1|1|2|4}", "trim {p} -1; start all; {pause}", "set {t} retention.ms={2000|15000} segment.ms=1000", "set {t} retention.bytes=150 internal.segment.bytes=200",
	},
	{ // transactions
		"{transaction}", "{transaction}", "{transaction}; {pause}; end {|crash}", "{processor} {txn} {|abort-every=2|crash-every=3}; {pause}",
		"expire-txn all", "{crash} txn-coordinator:x {for}", "inject {end-txn|init-producer-id|txn-offset-commit} {drop=response|hold|delay=2s} {often}",
		// One of two partitions loses its part.
		"stop 3; produce a count=4 {txn} {payload}; stop all; start 3; advance 1s; elect a/0 unclean; start all",
		// A marker finds no leader.
		"produce {p} {txn} count=9 rate=2 background {payload}; advance 1s; stop {all|leader:{p},followers:{p}}; end; start all; {pause}",
		// An EndTxn comes after its retry.
		"produce a count=6; inject end-txn hold count=1; {processor} transaction=x transaction-version=1 request-timeout=500ms abort-every=2; advance {1s|3s|4s}; release; {pause}",
	},
	{ // disks and clocks
		"corrupt {p} {0|1|2|4} {||broker={one}}", "{write}; corrupt {p} {0|1|2} {||broker={one}}; {kill|kill|stop|fill-disk} {B} {for}; {pause}",
		"stall followers:{p}; {write}; corrupt {p} {0|1|3}; heal; {pause}", "fill-disk {B} {for}", "fill-disk {one} {for}; {write}",
		"slow-disk {B} {50ms|700ms|3s} {for}", "slow-disk {one} {300ms|2s} {for}; {burst}", "skew {one} {-2h|2h|8d} {for}",
	},
	{ // groups
		"{read}", "{read}", "{read}; commit {|handled}", "commit group={group} {p} offset={0|1|2|5}", "{processor} {patience} {|crash-every=2}; {pause}",
		"{crash} coordinator:g {for}", "inject {offset-commit|fetch} {drop=response|delay=2s} {often}", "{read}; commit; powerloss all; start all; {pause}", "stall followers:{p}; {read}; wipe leader:{p} for=1s", "evict g", "rebalance g",
	},
	{ // the controller and releases
		"{kill|pause} controller {for}", "{kill|pause} controller; {write}; {crash} {one} {for}; {pause}; {write}; restart controller",
		"pause controller; stall {B}; {write}; {pause}; resume controller", "start controller; resume controller; {pause}",
		"upgrade {one} {4.4|4.0|3.9} {||force}", "upgrade all 4.4; features {4.0|4.4}",
	},
}

var always = []string{"{write}", "{write}", "{write}", "{write}", "{pause}", "{pause}", "heal; {pause}", "end {|crash}"}

// script is a random one.
type script struct {
	lines []string
	// equal says that payloads are, and shared that producers and consumers have no client ids of their own.
	equal, shared, compacted bool
}

// newAuthor spreads its choices evenly. rapid's own favour small values, with which faults would seldom meet.
func newAuthor(t *rapid.T) author {
	var seed [32]byte
	copy(seed[:], rapid.SliceOfN(rapid.Byte(), len(seed), len(seed)).Draw(t, "seed"))
	return author{Rand: rand.New(rand.NewChaCha8(seed))}
}

var scripts = rapid.Custom(func(t *rapid.T) script {
	a := newAuthor(t)
	a.equal, a.shared, a.compacted = a.IntN(3) == 0, a.IntN(2) == 0, a.IntN(8) == 0
	moves := slices.Clone(always)
	for _, theme := range themes {
		if a.IntN(2) == 0 {
			moves = append(moves, theme...)
		}
	}
	if a.compacted {
		moves = append(moves, slices.Repeat([]string{"compact {t}"}, len(moves)/6)...)
	}
	if a.IntN(2) == 0 {
		a.write(disguised)
	}
	a.write("{cluster}; {topics}")
	for range 4 + a.IntN(14) {
		if a.IntN(100) == 0 {
			a.write("reset; {topics}")
		}
		if a.IntN(40) == 0 {
			a.write("clear {||keep=a|keep=a,b}")
		}
		a.write(a.pick(moves))
	}
	return a.script
})

// readerMoves set members of groups beside readers without one. Those with a rate fall behind.
var readerMoves = []string{
	"produce {t} count={1|2|5}", "produce {t} count={1|2|5}", "advance {1s|4s}", "advance {1s|4s}",
	"consume {t} group={group} {||reset=latest} {||rate=0.2} auto-commit=on interval=2s background {||for=5s}; advance {1s|4s}",
	"consume {t} group={group} {||reset=latest} {|max=1} timeout=5s auto-commit={on|off}",
	"consume {t} {|||reset=latest} {|max=1} timeout=5s", "consume {t} {|||reset=latest} {||rate=0.2} background {||for=5s}",
	"{elect {p} broker={1|2|3}|disconnect {1|2|3}|rebalance g|kill leader:{p} for=1s}",
}

// readerScripts are disguised, and all their consumers have one client id.
var readerScripts = rapid.Custom(func(t *rapid.T) script {
	a := newAuthor(t)
	a.write(disguised + only(a.IntN(2) == 0, ";"+overshooting))
	a.write("{cluster}; topic a partitions={1|1|2} replicas=1,2,3; topic b replicas=1,2,3")
	for range 3 + a.IntN(8) {
		a.write(a.pick(readerMoves))
	}
	return a.script
})

type author struct {
	script
	*rand.Rand
	partition string
	clients   int
}

func (a *author) pick(from []string) string { return from[a.IntN(len(from))] }

var innermost = regexp.MustCompile(`\{[^{}]*\}`)

func (a *author) write(pattern string) {
	a.partition = a.pick([]string{"a/0", "a/0", "a/0", "b/0"})
	for strings.Contains(pattern, "{") {
		pattern = innermost.ReplaceAllStringFunc(pattern, func(braced string) string { return a.expand(braced[1 : len(braced)-1]) })
	}
	for line := range strings.SplitSeq(pattern, ";") {
		a.lines = append(a.lines, strings.Join(strings.Fields(line), " "))
	}
}

func only(when bool, text string) string {
	if when {
		return text
	}
	return ""
}

func (a *author) expand(name string) string {
	switch {
	case strings.Contains(name, "|"):
		return a.pick(strings.Split(name, "|"))
	case name == "p":
		return a.partition
	case name == "t":
		return a.partition[:1]
	case name == "payload":
		return only(a.equal, "value={a|a|b}") + only(a.compacted, " key={k|k|l}")
	case name == "policy":
		return only(a.compacted, "cleanup.policy=compact delete.retention.ms={1000|86400000}")
	case name == "client" && !a.shared:
		a.clients++
		return fmt.Sprint("client=c", a.clients)
	case name == "client":
		return ""
	}
	return a.pick(words[name])
}
