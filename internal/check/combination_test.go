package check

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/service"
)

func TestCombinationsRepeatAndStayWithinTheWaves(t *testing.T) {
	write := service.Point{API: kmsg.Produce, Topic: "invoices"}
	p := &planner{reference: &reference{}, ends: []int{1, 3, 6, 10}, usual: 1, tables: []string{"prices"}}
	p.writes, p.Written = []aim{{Point: write}}, []service.Topic{{Name: write.Topic, Replicas: 3}}
	p.Requests = map[service.Point]map[int]int{write: {3: 2}}
	sizes, waves, distinct := map[int]bool{}, map[int]bool{}, map[string]bool{}
	for nth := range 100 {
		faults := p.combination(nth)
		if first, again := summarize(faults), summarize(p.combination(nth)); first != again {
			t.Errorf("trial %d is %q, and then %q", nth, first, again)
		}
		sizes[len(faults)], distinct[summarize(faults)] = true, true
		for _, f := range faults {
			waves[f.wave] = true
		}
	}
	if len(sizes) != 2 || !sizes[2] || !sizes[3] || len(waves) != 2 || !waves[1] || !waves[2] || len(distinct) < 50 {
		t.Errorf("got the sizes %v, the waves %v and %d distinct trials; want 2 and 3, 1 and 2, and at least 50",
			sizes, waves, len(distinct))
	}
}
