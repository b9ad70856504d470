package failures

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write results.md")

const method = `## Failures

One driver, in ~conformance/failures~, does the same faults to ksim and to Kafka (a controller and three brokers), and
writes down what it sees. Kafka's transcripts are checked in, and ksim's must equal them line for line.

| Command, in ~conformance~ | Does |
|---|---|
| ~go test ./failures~ | Compares ksim with the recordings. With ~-update~ it writes this section |
| ~unshare -rm go test -tags kafka ./failures -timeout 0 -run Record -small-disks~ | Records them all again. Needs Java and Maven |
| ~go test -tags kafka ./failures -timeout 0 -run Search -search 10 -from 1000~ | Tries 10 new schedules on both, and shrinks and records any on which they differ |

A transcript has the result of each write, and after each settling every partition's leader, epoch, ISR and ELR, the records on
each replica's disk, what a consumer reads, and the acknowledged records that are lost or duplicated. Scripts add their
committed offsets and whether each ~expect~ held. None of this comes from ksim's audit.

| Fault | On Kafka |
|---|---|
| ~kill~, ~stop~, ~pause~ | SIGKILL, SIGTERM, SIGSTOP |
| ~powerloss~ | SIGKILL, then each log is cut back to Kafka's own recovery point, or to the last ~flush~ |
| ~wipe~ | SIGKILL, then all in the log directory is deleted but ~meta.properties~, which holds its id |
| ~corrupt~ | One bit of a value is flipped in the segment's file. A transcript marks the records of such a batch with ~!~ |
| ~fill-disk~ | A file fills the tmpfs that is the broker's log directory. ~heal~ deletes it, and starts the broker |
| ~upgrade~ | SIGTERM, then a start with the other release's jars. The controller goes first if they are newer than its own |
| ~stall~, ~isolate~ | Proxies between the nodes hold back a broker's fetches, or all its traffic |
| ~inject~, ~latency~ | A proxy in front of the clients. ksim uses its own steps |

So ~wipe~ is a disk that lost its data, and not a new one. That would have a new id. By Kafka's source, its replicas cannot be
elected until the broker has reported them, which races with its unfencing. ksim does not model this.

Chance and timing are taken out in these ways, on both targets alike:

- Timestamps, ids and the records of internal topics are left out. ISRs and ELRs are sorted.
- The driver places all replicas, and each internal topic has one partition. Where a marker waits, the failing broker holds
  no replica of ~__transaction_state~, as Kafka 3.6 can send the marker twice when that ISR changes.
- Where brokers restart together, leaders and epochs are left out. Where a producer runs for a time, the replicas are
  compared with each other and with what was acknowledged, and the records are not listed.
- Leaders and epochs are also left out once a paused controller resumes. Kafka's can look at the sessions before it has read
  the heartbeats that wait, and then fences a live broker for a moment. One run showed that. ksim always reads first.
- Automatic leader rebalancing and topic creation are off. High watermarks are saved every 250 ms, log starts once a day, and
  followers back off for 200 ms. Outside the shipped scripts, the session and lag timeouts are 6 s and heartbeats come every 500 ms.
- In scripts, an ~advance~ lasts 30 s at most, a ~wait~ gets 5 s more, and an ~expect~ about the cluster gets 2 s.

So the order of events is compared, but not how long they take. One known difference in time: a controller of 4.4 made a broker
that led nothing and had stopped cleanly wait out its session before it could register again, and ksim lets it in at once.
A starved machine can fence a healthy broker or miss a
script's timeout, which shows as a changed recording. ~rolling-restart~, whose writes get 5 s, is the first to do so. With
~-clusters 2~ on 2 cores, recording takes about 45 minutes. kfake is not run: its brokers share one log, and have no followers to fail.
`

func checkPage(t *testing.T, verdicts map[string]verdict) {
	page := strings.ReplaceAll(method, "~", "`") + scriptTable(verdicts) + shareTable(verdicts) +
		streamsTable(verdicts) + diskTable(verdicts) + controllerTable(verdicts) + scheduleTable(verdicts) + releaseTable(verdicts)
	if *update {
		if err := os.WriteFile("results.md", []byte(page), 0o644); err != nil {
			t.Error(err)
		}
	} else if old, _ := os.ReadFile("results.md"); string(old) != page {
		t.Error("results.md is stale; run: go test ./failures -update")
	}
}

func (v verdict) String() string {
	switch {
	case v.recording == "":
		return "not run"
	case v.same:
		return "same"
	}
	return "**differs**"
}

// cells are the columns for Kafka, ksim and kfake.
func (v verdict) cells() string {
	if v.recording == "" {
		return "not run | not compared | not run"
	}
	return fmt.Sprintf("%d observations | %v | not run", strings.Count(v.recording, "\n  "), v)
}

func scriptTable(verdicts map[string]verdict) string {
	table := "\n### Shipped scripts\n\nA script that names a release starts as that one.\n\n| Script | Kafka " + latest + " | ksim | kfake |\n|---|---|---|---|\n"
	for _, e := range shippedScripts() {
		table += fmt.Sprintf("| %s | %s |\n", path.Base(e.name), verdicts[e.name].cells())
	}
	for _, name := range slices.Sorted(maps.Keys(notRun)) {
		table += fmt.Sprintf("| %s | not run: %s | not compared | not run |\n", name, notRun[name])
	}
	return table
}

func shareTable(verdicts map[string]verdict) string {
	table := "\n### Share groups\n\n| Experiment | Kafka " + latest + " | ksim | kfake |\n|---|---|---|---|\n"
	for _, e := range shareExperiments() {
		table += fmt.Sprintf("| %s | %s |\n", path.Base(e.name), verdicts[e.name].cells())
	}
	return table
}

func streamsTable(verdicts map[string]verdict) string {
	table := "\n### Streams groups\n\nTwo members send bare requests. The transcript has their answers, and the group's description.\n\n" +
		"| Experiment | Kafka " + latest + " | ksim | kfake |\n|---|---|---|---|\n"
	for _, e := range streamsExperiments() {
		table += fmt.Sprintf("| %s | %s |\n", path.Base(e.name), verdicts[e.name].cells())
	}
	return table
}

func scheduleTable(verdicts map[string]verdict) string {
	table := `
### Generated schedules

rapid drew these. Each runs on 24 partitions at once: each broker in each role, with 1 to 3 replicas, a min ISR of 1 to 3,
and unclean election on and off. A write goes to every partition on every broker that answers. Brokers fail and return one
at a time, since otherwise Kafka's outcome is a race.

| Schedule | Steps | Kafka ` + latest + " | ksim | kfake |\n|---|---|---|---|---|\n"
	for _, e := range generatedSchedules() {
		v := verdicts[e.name]
		steps := strings.ReplaceAll(strings.Join(scheduleIn(v.recording), ", "), "write ", "")
		table += fmt.Sprintf("| %s | %s | %s |\n", path.Base(e.name), steps, v.cells())
	}
	return table
}

// releaseTable has a row for each experiment, and a column for each release.
func releaseTable(verdicts map[string]verdict) string {
	table := "\n### Each release\n\nA cell says how ksim, standing in for the release, compares with it.\n\n| Experiment | " +
		strings.Join(releases, " | ") + " | kfake |\n|---|" + strings.Repeat("---|", len(releases)+1) + "\n"
	for _, e := range releaseExperiments() {
		if e.release != latest {
			continue
		}
		table += "| " + path.Base(e.name)
		for _, release := range releases {
			table += " | " + verdicts[path.Join("releases", release, path.Base(e.name))].String()
		}
		table += " | not run |\n"
	}
	return table
}
