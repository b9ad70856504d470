package protocol

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// release is a Kafka release that ksim offers, and the version of it that is recorded.
type release struct{ name, version string }

// releases begins with the newest. For the others, a recording holds only what differs from it.
var releases = []release{{"4.4", "4.4.0"}, {"4.0", "4.0.2"}, {"3.9", "3.9.1"}, {"3.6", "3.6.2"}}

// recording holds answers by case name.
type recording map[string][]observe.Answer

// notAsked is the label of the line that lists the requests that a case did not send to an older release.
const notAsked = "not asked"

func (r release) dir() string { return filepath.Join("testdata", "kafka-"+r.version) }

// read returns what is in the release's files.
func (r release) read(t *testing.T) recording {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(r.dir(), "*.txt"))
	must(t, err)
	stored := recording{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		name := ""
		for line := range strings.Lines(string(content)) {
			switch line = strings.TrimSuffix(line, "\n"); {
			case line == "" || line[0] == '#':
			case strings.HasPrefix(line, "== "):
				name = line[3:]
				stored[name] = nil
			case line[0] == ' ':
				stored[name][len(stored[name])-1].Text += "\n" + line
			default:
				label, text, _ := strings.Cut(line, ": ")
				stored[name] = append(stored[name], observe.Answer{Label: label, Text: text})
			}
		}
	}
	return stored
}

// write replaces the release's files, and leaves out cases that no longer exist.
func (r release) write(t *testing.T, stored recording) {
	t.Helper()
	files := map[string]string{}
	for _, c := range sortedCases() {
		answers, recorded := stored[c.name]
		if !recorded {
			continue
		}
		area, _, _ := strings.Cut(c.name, "/")
		files[area] += "== " + c.name + "\n"
		for _, answer := range answers {
			files[area] += answer.String() + "\n"
		}
	}
	header := fmt.Sprintf("# Recorded from Apache Kafka %s. Do not edit; see ../../doc.go.\n", r.version)
	if r != releases[0] {
		header += fmt.Sprintf("# Under each case is only what differs from %s.\n", releases[0].version)
	}
	must(t, os.RemoveAll(r.dir()))
	must(t, os.MkdirAll(r.dir(), 0o755))
	for area, text := range files {
		must(t, os.WriteFile(filepath.Join(r.dir(), area+".txt"), []byte(header+text), 0o644))
	}
}

// answers returns the release's whole answers to the cases that were recorded on it.
func (r release) answers(t *testing.T) recording {
	t.Helper()
	stored := r.read(t)
	if r != releases[0] {
		newest := releases[0].read(t)
		for name, changes := range stored {
			stored[name] = applyChanges(newest[name], changes)
		}
	}
	return stored
}

func byLabel(answers []observe.Answer) map[string]string {
	texts := map[string]string{}
	for _, answer := range answers {
		texts[answer.Label] = answer.Text
	}
	return texts
}

// changesFrom returns what applyChanges needs to turn one list of answers into the other.
func changesFrom(base, answers []observe.Answer) (changes []observe.Answer) {
	before, after := byLabel(base), byLabel(answers)
	var dropped []string
	for _, answer := range answers {
		if before[answer.Label] != answer.Text {
			changes = append(changes, answer)
		}
	}
	for _, answer := range base {
		if _, asked := after[answer.Label]; !asked {
			dropped = append(dropped, answer.Label)
		}
	}
	if dropped != nil {
		changes = append(changes, observe.Answer{Label: notAsked, Text: strings.Join(dropped, ", ")})
	}
	return changes
}

func applyChanges(base, changes []observe.Answer) []observe.Answer {
	texts := byLabel(slices.Concat(base, changes))
	for label := range strings.SplitSeq(texts[notAsked], ", ") {
		delete(texts, label)
	}
	delete(texts, notAsked)
	return inLabelOrder(texts)
}

// inLabelOrder gives answers an order that does not depend on where they were stored.
func inLabelOrder(texts map[string]string) (answers []observe.Answer) {
	for _, label := range slices.Sorted(maps.Keys(texts)) {
		answers = append(answers, observe.Answer{Label: label, Text: texts[label]})
	}
	return answers
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
