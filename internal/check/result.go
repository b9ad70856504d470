package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/timeline"
)

// Verdict is how a check ended.
type Verdict string

// The verdicts.
const (
	Passed    Verdict = "passed"
	Found     Verdict = "found"
	Undecided Verdict = "undecided"
)

// The outcomes of a trial.
const (
	Survived = "passed"
	Failed   = "failed"
	// NotRepeated is a failure that more patience made go away.
	NotRepeated = "passed with more patience"
	NotStruck   = "its request never came"
	// Inconclusive is followed by the reason.
	Inconclusive = "inconclusive"
)

// Result is how a check went.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Reason says why it is undecided, and Log has the service's last lines then.
	Reason string   `json:"reason,omitempty"`
	Log    []string `json:"log,omitempty"`
	// Finding comes with the Script that replays it.
	Finding *service.Finding `json:"finding"`
	Script  string           `json:"script,omitempty"`
	// Ran counts the planned trials that struck and were judged.
	Planned      int        `json:"planned"`
	Ran          int        `json:"ran"`
	Combinations int        `json:"combinations"`
	Trials       []Trial    `json:"trials"`
	Compared     []Compared `json:"compared"`
	Notes        []string   `json:"notes,omitempty"`
	Parallel     int        `json:"parallel"`
	Seconds      float64    `json:"seconds"`
	// Timeline is that of the run which explains the verdict, if one was asked for.
	Timeline *timeline.Snapshot `json:"-"`
}

// Trial is one run with faults.
type Trial struct {
	Fault   string  `json:"fault"`
	Outcome string  `json:"outcome"`
	Seconds float64 `json:"seconds"`
}

// Compared is a topic, or the effects, and how it is judged.
type Compared struct {
	Name    string   `json:"name"`
	Records int      `json:"records"`
	Once    bool     `json:"once"`
	Ordered bool     `json:"ordered"`
	Latest  bool     `json:"latest"`
	Ignored []string `json:"ignored"`
}

func (c Compared) String() string {
	text := plural(c.Records, "record") + " in " + c.Name
	switch {
	case c.Name == outputs.Effects:
		text = plural(c.Records, "line") + " of effects"
	case c.Latest:
		text = "the last record of " + plural(c.Records, "key") + " in " + c.Name
	}
	if c.Once && !c.Latest {
		text += ", exactly once"
	}
	if c.Ordered {
		text += ", in order per key"
	}
	if len(c.Ignored) > 0 {
		text += " (ignoring " + strings.Join(c.Ignored, ", ") + ")"
	}
	return text
}

func (r *Result) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// describe begins a sweep.
func (r *Result) describe(ref *reference) {
	*r = Result{Verdict: Passed, Notes: r.Notes, Compared: ref.compared, Trials: []Trial{},
		Timeline: ref.results[0].Timeline}
	for _, note := range ref.notes {
		r.note("%s", note)
	}
}

func (r *Result) add(trial Trial, planned bool) {
	r.Trials = append(r.Trials, trial)
	switch {
	case trial.Outcome == NotStruck || strings.HasPrefix(trial.Outcome, Inconclusive):
	case planned:
		r.Ran++
	default:
		r.Combinations++
	}
}

func (r *Result) find(run *script.Result, text, caveat string) {
	f := run.Service.Finding
	r.Verdict, r.Finding, r.Timeline = Found, f, run.Timeline
	if r.Timeline != nil {
		r.Timeline.Failure, r.Timeline.Case = f.Headline, script.CaseOf(f) // which now names its fault
	}
	if caveat != "" {
		r.note("%s", caveat)
	}
	r.Script = fmt.Sprintf("# %s\n# The fault: %s.\n# This script fails until the service is mended.\n%s", f.Headline,
		f.Fault, text)
}

func (r *Result) undecide(u *undecided) {
	r.Verdict, r.Reason, r.Finding, r.Script = Undecided, u.reason, nil, ""
	if u.run != nil {
		r.Log, r.Timeline = u.run.Service.Log, u.run.Timeline
	}
}

// Headline is the first line of the report.
func (r *Result) Headline() string {
	switch r.Verdict {
	case Found:
		return r.Finding.Headline
	case Undecided:
		return "Cannot judge: " + r.Reason + "."
	}
	text := fmt.Sprintf("Nothing found: %d of %s ran", r.Ran, plural(r.Planned, "planned trial"))
	if r.Combinations > 0 {
		text += fmt.Sprintf(", and %s of faults,", plural(r.Combinations, "combination"))
	}
	return fmt.Sprintf("%s in %.1f s.", text, r.Seconds)
}

// String is the report.
func (r *Result) String() string {
	lines := []string{r.Headline() + service.LogSection(r.Log)}
	if r.Verdict == Found {
		lines = []string{r.Finding.String(), fmt.Sprintf("Found in %.1f s.", r.Seconds)}
	}
	if r.Verdict == Passed {
		lines = append(lines, r.shortfalls()...)
	}
	if r.Verdict != Undecided && len(r.Compared) > 0 {
		var all []string
		for _, c := range r.Compared {
			all = append(all, c.String())
		}
		lines = append(lines, "Compared: "+strings.Join(all, "; ")+".")
	}
	return strings.Join(slices.Concat(lines, r.Notes), "\n") + "\n"
}

// shortfalls says why not all planned trials ran.
func (r *Result) shortfalls() (lines []string) {
	unstruck, unjudged, why := 0, 0, ""
	for _, trial := range r.Trials {
		if reason, ok := strings.CutPrefix(trial.Outcome, Inconclusive+": "); ok {
			unjudged, why = unjudged+1, reason
		} else if trial.Outcome == NotStruck {
			unstruck++
		}
	}
	if unstruck > 0 {
		lines = append(lines, fmt.Sprintf("In %s, the request to strike at never came.", plural(unstruck, "trial")))
	}
	if unjudged > 0 {
		lines = append(lines, fmt.Sprintf("%s could not be judged: %s.", plural(unjudged, "trial"), why))
	}
	if r.Ran+unstruck+unjudged < r.Planned {
		lines = append(lines, "The budget ran out before the others; --budget gives more time.")
	}
	return lines
}

// Cases are the trials and the verdict as the results of scripts, for a JUnit report.
func (r *Result) Cases() (cases []script.Result) {
	for _, trial := range r.Trials {
		if trial.Outcome == Survived || trial.Outcome == NotRepeated {
			cases = append(cases, script.Result{Script: trial.Fault, Verdict: script.Passed, Seconds: trial.Seconds})
		}
	}
	verdict := map[Verdict]script.Verdict{Passed: script.Passed, Found: script.Failed,
		Undecided: script.Invalid}[r.Verdict]
	return append(cases, script.Result{Script: "ksim check", Verdict: verdict, Reason: r.String(), Output: r.String()})
}
