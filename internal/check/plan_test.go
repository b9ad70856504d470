package check

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
)

// planFor is for a service that is fed 2 views and then 8 clicks, and commits them.
func planFor(change func(*reference), written ...service.Topic) []fault {
	r := &reference{Conduct: service.Conduct{Written: written,
		Requests: map[service.Point]map[int]int{{API: kmsg.OffsetCommit}: {4: 1}}}}
	for _, topic := range written {
		r.Requests[service.Point{API: kmsg.Produce, Topic: topic.Name}] = map[int]int{4: 1, 6: 1}
	}
	change(r)
	c := &checker{streams: []stream{
		{topic: "views", lines: make([]string, 2)}, {topic: "clicks", lines: make([]string, 8)},
	}}
	return c.newPlanner(r).plan()
}

func placeOf(plan []fault, part string) int {
	return slices.IndexFunc(plan, func(f fault) bool { return strings.Contains(f.summary, part) })
}

var hits = service.Topic{Name: "hits", Replicas: 3}

func TestAFailoverComesFirstOnlyForWritesThatDoNotWait(t *testing.T) {
	hasty := hits
	hasty.Hasty = true
	if safe, unsafe := placeOf(planFor(func(*reference) {}, hits), "leader dies"),
		placeOf(planFor(func(*reference) {}, hasty), "leader dies"); safe < 5 || unsafe != 0 {
		t.Errorf("its places are %d with acks=all, and %d without", safe, unsafe)
	}
}

func TestAStreamProcessorsOwnTopicsComeLast(t *testing.T) {
	plan := planFor(func(*reference) {}, hits, service.Topic{Name: "counts-changelog"})
	first := placeOf(plan, "counts-changelog")
	isElsewhere := func(f fault) bool { return !strings.Contains(f.summary, "counts") }
	if first < 0 || slices.ContainsFunc(plan[first:], isElsewhere) {
		t.Errorf("the plan is: %s", summarize(plan))
	}
}

func TestEachWayToAWriteIsStruck(t *testing.T) {
	for part, change := range map[string]func(*reference){
		"for the input views": func(r *reference) { r.Requests[service.Point{API: kmsg.Produce, Topic: "hits"}][2] = 1 },
		"for the last inputs": func(r *reference) { r.compared = []Compared{{Name: "hits", Latest: true}} },
		"with a tombstone": func(r *reference) {
			r.wants = []outputs.Want{{Topic: "hits", Value: "a", After: 4}, {Topic: "hits", After: 10}}
		},
	} {
		if placeOf(planFor(change, hits), part) < 0 || placeOf(planFor(func(*reference) {}, hits), part) >= 0 {
			t.Errorf("a strike %s must be planned where there is such a write, and only there", part)
		}
	}
}

func TestTheVeryLastInputIsFedAlone(t *testing.T) {
	plan := planFor(func(r *reference) { r.compared = []Compared{{Name: "hits", Latest: true}} }, hits)
	d := &draft{waves: []int{4}}
	plan[placeOf(plan, "very last")].write(d)
	if text := d.String(); !strings.HasPrefix(text, "feed 3\n") || !strings.Contains(text, "topic=hits\nfeed 1\n") {
		t.Errorf("its steps are:\n%s", text)
	}
}

func TestASIGTERMThatComesAfterTheFlushIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		linger      time.Duration
		held, again bool
	}{{time.Second, true, true}, {time.Second, false, false}, {time.Millisecond, true, false}} {
		plan := planFor(func(r *reference) { r.Linger = c.linger }, hits)
		run := &script.Result{Verdict: script.Passed, Service: &service.Outcome{HeldAtSIGTERM: c.held}}
		if plan[placeOf(plan, "while writes go unanswered")].cameLate(run) != c.again {
			t.Errorf("wrong for %+v", c)
		}
	}
}
