package script

import (
	"slices"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/timeline"
)

var (
	faultGroups = []steps.Group{
		steps.Brokers, steps.Replication, steps.Network, steps.Requests, steps.Leaders, steps.Groups, steps.Logs,
	}
	// upkeep are the steps of those groups that disturb nobody.
	upkeep = []string{"compact", "flush", "set-group"}
)

// follow returns what fills with the script's steps as they run.
func follow(script *steps.Script) *timeline.Script {
	told := &timeline.Script{Lesson: script.Lesson}
	script.After = func(c *core.Cluster, step *steps.Step, err error) {
		told.Add(c, timeline.Line{
			Number: step.Line, Text: step.Shown(), Comment: step.Comment,
			Check: step.Group == steps.Checks, Failed: err != nil,
			Fault: slices.Contains(faultGroups, step.Group) && !slices.Contains(upkeep, step.Verb),
		})
	}
	return told
}

// completeTimeline adds what the cluster does not know. A script that never ran gets a page too, which says why.
func (r *Result) completeTimeline(told *timeline.Script) {
	if r.Timeline == nil {
		r.Timeline = timeline.Blank(r.Script)
	}
	r.Timeline.Script = told
	if r.Verdict != Passed {
		r.Timeline.Failure = r.Headline()
	}
	if r.Service != nil && r.Service.Finding != nil {
		r.Timeline.Case = CaseOf(r.Service.Finding)
	}
}

// CaseOf is a finding as a timeline shows it.
func CaseOf(f *service.Finding) *timeline.Case {
	return &timeline.Case{Headline: f.Headline, Input: f.Input, Facts: f.Facts(), Log: f.Log}
}
