package failures

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
)

const (
	latest            = "4.4.0"
	recordedSchedules = 30
)

var releases = []string{latest, "4.0.2", "3.9.1", "3.6.2"}

const readsShareState = "it checks locks and start offsets that only the leader knows, and Kafka does not tell"

// notRun are the shipped scripts that cannot be done to Kafka, and why.
var notRun = map[string]string{
	"slow-restore":        "Kafka compacts only closed segments, and cannot be made to close one without a further write",
	"slow-disk":           "the driver cannot slow a disk",
	"clock-skew":          "the driver cannot set one broker's clock",
	"background-chaos":    "the driver does not draw faults",
	"expired-cert":        "the driver has no TLS listener",
	"load-balancer":       "the driver has no load balancer",
	"retry-count":         "it counts requests, whose number depends on timing",
	"registry-outage":     "the schema registry is no part of Kafka",
	"share-latest":        readsShareState,
	"share-slow-consumer": readsShareState,
}

// releaseSchedules reach the fault behaviour in which releases differ.
var releaseSchedules = map[string]schedule{
	"under-min-isr": {"write acks=all", "stall 2 3", "write acks=all", "write acks=1", "write acks=all", "unstall 2", "unstall 3"},
	"last-replica-loses-power": {
		"write acks=all", "stall 2 3", "write acks=1", "powerloss 1", "heal", "start 1", "write acks=all",
	},
}

// experiment is something to do to a cluster. Its recording is the transcript that Kafka gave.
type experiment struct {
	name    string // the recording's path in testdata, without its ending
	release string
	timing  timing
	run     func(*lab)
}

func (e experiment) path() string    { return filepath.Join("testdata", e.name+".txt") }
func (e experiment) heading() string { return "# Recorded from Apache Kafka " + e.release + "\n" }

func shippedScripts() (experiments []experiment) {
	for name, text := range scriptsIn(os.DirFS("../../scenarios/examples")) {
		if notRun[name] == "" {
			experiments = append(experiments, experiment{"scripts/" + name, releaseOf(text), stock, playScript(text)})
		}
	}
	return sortedByName(experiments)
}

// releaseExperiments are the same for each release.
func releaseExperiments() (experiments []experiment) {
	for _, release := range releases {
		for name, text := range scriptsIn(os.DirFS("testdata/stories")) {
			experiments = append(experiments, experiment{"releases/" + release + "/" + name, release, brisk, playScript(text)})
		}
		for name, s := range releaseSchedules {
			experiments = append(experiments, experiment{"releases/" + release + "/" + name, release, brisk, s.run})
		}
	}
	return sortedByName(experiments)
}

func scriptsIn(folder fs.FS) map[string]string {
	scripts := map[string]string{}
	for _, file := range must(fs.Glob(folder, "*.ksim")) {
		scripts[strings.TrimSuffix(file, ".ksim")] = string(must(fs.ReadFile(folder, file)))
	}
	return scripts
}

func sortedByName(experiments []experiment) []experiment {
	slices.SortFunc(experiments, func(a, b experiment) int { return strings.Compare(a.name, b.name) })
	return experiments
}

// generatedSchedules reads the schedules back from their recordings, so a new rapid cannot change them.
func generatedSchedules() (experiments []experiment) {
	for _, path := range must(filepath.Glob("testdata/schedules/*.txt")) {
		name := "schedules/" + strings.TrimSuffix(filepath.Base(path), ".txt")
		experiments = append(experiments, experiment{name, latest, brisk, scheduleIn(string(must(os.ReadFile(path)))).run})
	}
	return experiments
}

func scheduleIn(transcript string) (s schedule) {
	for line := range strings.Lines(transcript) {
		if line[0] != ' ' && line[0] != '#' {
			s = append(s, strings.TrimSpace(line))
		}
	}
	return s
}

func allExperiments() []experiment {
	return slices.Concat(shippedScripts(), shareExperiments(), streamsExperiments(), diskExperiments(), controllerExperiments(), generatedSchedules(), releaseExperiments())
}

func difference(kafka, ksim string) string {
	return cmp.Diff(strings.Split(kafka, "\n"), strings.Split(ksim, "\n"))
}
