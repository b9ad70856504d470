package steps_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

// runLines runs lines on a new cluster that has the topic "orders".
func runLines(t *testing.T, lines string) (string, error) {
	t.Helper()
	host, err := steps.NewOffline(core.Options{Brokers: 3, Start: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	script, err := steps.Parse("", "topic orders\n"+lines)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = (&steps.Runner{Host: host}).Run(t.Context(), script, &out)
	return out.String(), err
}

func TestEveryExampleParsesAndPrintsAsWritten(t *testing.T) {
	var examples []string
	for _, d := range steps.Definitions() {
		examples = append(examples, d.Example)
	}
	for _, s := range steps.Subjects() {
		examples = append(examples, s.Example)
	}
	for _, example := range examples {
		script, err := steps.Parse("", example)
		if err != nil {
			t.Error(err)
		} else if script.String() != example+"\n" {
			t.Errorf("%q prints as %q", example, script)
		}
	}
}

func TestAnyValueSurvivesPrintingAndParsing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tokens := []grammar.Token{grammar.Word("t" + rapid.String().Draw(t, "word")), grammar.Option("value", string(rapid.SliceOf(rapid.Byte()).Draw(t, "value")))}
		script, err := steps.Parse("", grammar.Print("seed", tokens...))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tokens, script.Steps[0].Arguments()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestMistakesNameTheWordAndWhatWouldBeRight(t *testing.T) {
	for line, want := range map[string]string{
		"stal 2":                                  `unknown step "stal"; did you mean "stall"?`,
		"kill":                                    "a broker is missing (usage: kill B|controller... [for=D])",
		"inject commit hold":                      `did you mean "offset-commit"?`,
		"inject evict hold":                       `there is no API "evict" (usage`,
		"refuse NONE":                             `is not one of Kafka's errors (usage`,
		"rotate-cert old":                         `expired or untrusted, not "old"`,
		"kill two":                                `"two" is not a broker; use one of: an id, all, last`,
		"kill controler":                          `did you mean "controller"?`,
		"kill share-coordinator:orders/0":         "a group and a partition must follow",
		"kill share-coordinator:g:orders/0":       "there is no share coordinator yet",
		"set-group g auto.offset.reset=earliest":  `did you mean "share.auto.offset.reset"?`,
		"kill 4":                                  "there is no broker 4; the brokers are 1,2,3",
		"kill leader:order/0":                     `there is no topic "order"; did you mean "orders"?`,
		"kill leader:orders/1":                    "the topic has partitions 0 to 0",
		"kill leader:orders":                      "write TOPIC/P, such as orders/0",
		"start 1 for=5s":                          `unknown option "for"; this step has none`,
		"start last":                              "there was none",
		"stall 2 fr=5s":                           `did you mean "for"?`,
		"stall 2 for=5s for=6s":                   "for is given twice",
		"stall 2 name=a\nstall 3 name=a":          `a fault named "a" is still in force`,
		"stall 2 name=slow\nheal slw":             `did you mean "slow"?`,
		"advance 10":                              `"10" is not a duration`,
		"advance -1s":                             `"-1s" is not a duration`,
		"advance 40000d":                          "up to 100 years",
		"cut clients controller":                  "there is no link between these sides",
		"topic a/b":                               "may hold only ASCII letters",
		"topic orders":                            `topic "orders" already exists`,
		"topic a partitions = 3":                  "without spaces",
		"topic a retention.mss=1":                 `did you mean "retention.ms"?`,
		"topic a replicas=1,9":                    "there is no broker 9",
		"set replica.lag.time.max.ms=1":           "give it when the cluster starts",
		"seed orders records.txt":                 "no file is read here",
		"seed orders value=a partition=3":         "record 1: there is no partition orders/3",
		`seed orders value="a`:                    "no closing quote",
		"kill 1\nelect orders/0 broker=9":         "there is no broker 9",
		"expect partiton orders/0":                `did you mean "partition"?`,
		"expect partition orders/0":               "no condition is given",
		"expect partition orders/0 leeder=1":      `did you mean "leader"?`,
		"expect offset g orders/0 committed<5":    "actual committed=-1",
		"expect partition orders/0 isr>=1":        "isr takes = !=, not >=",
		"expect broker 1 state=runnink":           `did you mean "running"?`,
		"expect parked prodce":                    `did you mean "produce"?`,
		"expect partition orders/0 isr=1,2":       "expected isr=1,2, actual isr=1,2,3",
		"wait partition orders/0 leader=2":        "after 30s, expected leader=2, actual leader=1",
		"stop 3\nelect orders/0 broker=3 unclean": "broker 3 is fenced",
	} {
		if _, err := runLines(t, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, which should hold %q", line, err, want)
		}
	}
}

func TestConditionsAndSelectors(t *testing.T) {
	if _, err := runLines(t, `
		seed orders key=k value=a "value=b" value="c d" # a quoted word is no option
	`); err == nil {
		t.Error("a quoted word was taken as an option")
	}
	if _, err := runLines(t, `
		seed orders key=k value=a value="c d"
		expect partition orders/0 isr=3,1,2 elr=none replicas=1,2,3 values="a,c d" keys=k,k records=2
		expect partition orders/0 log-end>1 log-end>=2 log-end<3 log-end<=2 log-end!=3 isr!=1
		STALL followers:orders/0 name=s for=1m
		seed orders value=e
		wait fault s hits=1
		expect fault s hits=2 ended=false
		expect replica orders/0 broker=2 records=2 flushed=0
		kill leader:orders/0
		expect broker last state=down fenced=false
		wait broker 1 fenced=true within=9s
		kill all
		wait partition orders/0 leader=none isr=none
		start last
		advance 1d
		expect fault s ended=true
		wait topic orders
		pause 1 for=1d12h
		kill 2 for=20s
		fail-disk 3 for=20s
		slow-load 5s for=1s name=load
		advance 1d
		expect fault load ended=true
		expect broker 1 state=paused
		expect partition orders/0 isr=2,3
		advance 12h
		expect partition orders/0 isr=1,2,3
		topic spread partitions=2 replication.factor=2
		seed spread value=a
		seed spread value=b
		expect partition spread/1 values=b
		inject produce error=NotLeaderForPartition
		isolate 2 name=long
		advance 3650d
		expect fault long hits<100
	`); err != nil {
		t.Error(err)
	}
}

func TestStaleBrokersThatNameEachOtherDoNotKeepAProducerSpinning(t *testing.T) {
	if _, err := runLines(t, `
		cut controller 3 oneway
		settle
		reassign orders/0 replicas=3,1,2
		recreate orders
		produce orders acks=1 timeout=3s
		expect partition orders/0 records=0
	`); err != nil {
		t.Error(err)
	}
}

func inUTF16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

// loadSeed returns the step that a seed file turns into.
func loadSeed(t *testing.T, name, content string) (*steps.Step, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return steps.NewIn(dir, "seed", grammar.Word("orders"), grammar.Word(name))
}

func TestSeedFilesAsPeopleSaveThem(t *testing.T) {
	for name, clean := range map[string]string{
		"a.txt":   "née\n{\"id\":1}\n",
		"a.JSONL": "{\"Key\": null, \"value\": \"née\"}\n{\"id\":1}\n",
	} {
		for _, content := range []string{
			clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
			strings.ReplaceAll(clean, "\n", "\n\n"), strings.TrimSpace(clean), inUTF16(clean),
		} {
			step, err := loadSeed(t, name, content)
			if err == nil {
				_, err = runLines(t, step.String()+"\nexpect partition orders/0 values=née,{\"id\":1}")
			}
			if err != nil {
				t.Errorf("%q: %v", content, err)
			}
		}
	}
}

func TestBadSeedFilesNameLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		"{}\n{\"value\": 1,}\n":               "a.jsonl:2: each record must be one JSON object",
		`{"value": 1, "partiton": 0}`:         `a.jsonl:1: field "partiton"`,
		`{"value": 1, "partition": -1}`:       "-1 is not a partition number",
		`{"value": 1, "timestamp": "1/2"}`:    "neither milliseconds",
		"{\"value\": \"n\xe9e\"}":             "save the file as UTF-8",
		`{"key": 1, "timestamp": 1700000000}`: "looks like seconds",
		"\n":                                  "holds no records",
	} {
		if _, err := loadSeed(t, "a.jsonl", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, which should hold %q", content, err, want)
		}
	}
}

func TestAClientSendsToABrokerWhoseRemovalItHasNotHeardOf(t *testing.T) {
	_, err := runLines(t, "topic moved replicas=3,1\nproduce moved/0 rate=50 background in-flight=5\nadvance 1s\n"+
		"latency 3 clients 5s\nreassign moved/0 replicas=1,2\nreassign orders/0 replicas=1,2\nremove-broker 3\nadvance 20s")
	if err != nil {
		t.Error(err)
	}
}
