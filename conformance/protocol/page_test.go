package protocol

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

const kfakeResults = "testdata/kfake.txt"

// pages holds where each template's page goes.
var pages = map[string]string{"testdata/fidelity.tmpl": "../../docs/fidelity.md", "testdata/cases.tmpl": "cases.md"}

// otherSections are written by the tests beside them, and go into the page as they are.
var otherSections = []string{"../failures/results.md"}

// The verdicts on a case.
const (
	same      = "same"
	sameSoFar = "same*"
	sameCodes = "same codes"
	differs   = "differs"
	notRun    = "not run"
)

// column is a target's verdicts, by case name.
type column struct {
	Target, Against string
	Verdicts        map[string]string
}

// Count is the number of cases with one of the verdicts.
func (c column) Count(verdicts ...string) (n int) {
	for _, verdict := range c.Verdicts {
		if slices.Contains(verdicts, verdict) {
			n++
		}
	}
	return n
}

// ksimColumn relies on TestKsimAnswersAsKafkaDid, which fails on any difference but the accidents.
func ksimColumn(t *testing.T, r release) column {
	recorded := r.answers(t)
	verdicts := map[string]string{}
	for _, c := range cases {
		switch answers, isRecorded := recorded[c.name]; {
		case !isRecorded:
			verdicts[c.name] = notRun
		case slices.ContainsFunc(answers, func(a observe.Answer) bool { return a.Text == observe.NotOffered }):
			verdicts[c.name] = sameSoFar
		case accidentIn(c.name).isMetIn(answers):
			verdicts[c.name] = differs
		default:
			verdicts[c.name] = same
		}
	}
	return column{Target: "ksim as " + r.name, Against: r.version, Verdicts: verdicts}
}

func kfakeColumn(t *testing.T) column {
	stored, verdicts := readResults(t, kfakeResults), map[string]string{}
	for _, c := range cases {
		if verdicts[c.name] = stored.get(c.name); verdicts[c.name] == "" {
			verdicts[c.name] = notRun
		}
	}
	return column{Target: "kfake", Against: releases[0].version, Verdicts: verdicts}
}

// servedAPI is a row of the table of versions.
type servedAPI struct {
	Name     string
	Versions []string // for each release
	Cases    int
	// unasked holds the versions of the newest release that no case sends.
	unasked []int16
}

func servedAPIs(t *testing.T) (apis []servedAPI) {
	var targets []*target
	for _, r := range releases {
		targets = append(targets, startKsim(t, r, plain))
	}
	recorded := releases[0].answers(t)
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		newest, served := targets[0].versions[key]
		if !served {
			continue
		}
		api, asked := servedAPI{Name: key.Name()}, map[string]bool{}
		for _, to := range targets {
			api.Versions = append(api.Versions, versionRange(to, key))
		}
		for _, answers := range recorded {
			counts := false
			for _, answer := range answers {
				if strings.HasPrefix(answer.Label, api.Name+" v") {
					asked[answer.Label], counts = true, true
				}
			}
			if counts {
				api.Cases++
			}
		}
		for version := newest[0]; version <= newest[1]; version++ {
			if !asked[fmt.Sprint(api.Name, " v", version)] {
				api.unasked = append(api.unasked, version)
			}
		}
		apis = append(apis, api)
	}
	return apis
}

func versionRange(to *target, key kmsg.Key) string {
	switch versions, served := to.versions[key]; {
	case !served:
		return "none"
	case versions[0] == versions[1]:
		return fmt.Sprint(versions[0])
	default:
		return fmt.Sprintf("%d to %d", versions[0], versions[1])
	}
}

func TestEveryServedVersionHasACase(t *testing.T) {
	for _, api := range servedAPIs(t) {
		if len(api.unasked) > 0 {
			t.Errorf("no recorded case sends %s at versions %v", api.Name, api.unasked)
		}
	}
}

func pageData(t *testing.T) any {
	data := struct {
		Names, Sections []string
		Answers         map[string]int
		AllAnswers      int
		Accidents       []accident
		Ksim            []column
		Kfake           column
		KfakeVersion    string
		APIs            []servedAPI
		Rules           [][2]string
	}{Answers: map[string]int{}, Kfake: kfakeColumn(t), APIs: servedAPIs(t), Rules: observe.Rules, Accidents: accidents}
	recorded := releases[0].answers(t)
	for _, c := range sortedCases() {
		data.Names, data.Answers[c.name] = append(data.Names, c.name), len(recorded[c.name])
		data.AllAnswers += len(recorded[c.name])
	}
	for _, r := range releases {
		data.Ksim = append(data.Ksim, ksimColumn(t, r))
	}
	for _, path := range otherSections {
		if section, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			must(t, err)
			data.Sections = append(data.Sections, strings.TrimSpace(string(section)))
		}
	}
	module, err := os.ReadFile("../go.mod")
	must(t, err)
	data.KfakeVersion = string(regexp.MustCompile(`pkg/kfake (\S+)`).FindSubmatch(module)[1])
	return data
}

func TestPagesAreCurrent(t *testing.T) {
	data := pageData(t)
	for source, path := range pages {
		var want strings.Builder
		must(t, template.Must(template.ParseFiles(source)).Execute(&want, data))
		if *update {
			must(t, os.WriteFile(path, []byte(want.String()), 0o644))
		}
		got, err := os.ReadFile(path)
		must(t, err)
		if diff := cmp.Diff(want.String(), string(got)); diff != "" {
			t.Errorf("%s is stale; run go test ./protocol -run Page -update (-want +got):\n%s", path, diff)
		}
	}
}
