package steps_test

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
)

// A fault's example is enough to test it here: the value that its step applies must spell a step that applies the same.
func TestEachFaultSpellsTheStepThatAppliesIt(t *testing.T) {
	apply := func(step *steps.Step) faults.Fault {
		host, err := steps.NewOffline(core.Options{Brokers: 3, Start: steps.OfflineStart})
		if err == nil {
			err = host.Cluster.CreateTopic(host.Cluster.DefaultTopic("orders"))
		}
		if err != nil {
			t.Fatal(err)
		}
		result, err := (&steps.Runner{Host: host}).Step(t.Context(), step, io.Discard)
		if err != nil {
			t.Fatalf("%v: %v", step, err)
		}
		return result.(*core.Fault).Spec
	}
	lines := "stall 2 topic=orders\ncut 1 2,3 oneway\nlatency 1 5ms\n"
	for _, d := range steps.Definitions() {
		if d.Group != steps.Workloads && strings.HasSuffix(d.Usage, "[for=D] [name=N]") {
			lines += d.Example + "\n"
		}
	}
	script, err := steps.Parse("", lines)
	if err != nil || len(script.Steps) < 12 {
		t.Fatalf("%v in:\n%s", err, lines)
	}
	for _, step := range script.Steps {
		fault := apply(step)
		spelt, err := steps.FromFault(fault)
		if err != nil {
			t.Fatalf("%v: %v", step, err)
		}
		if diff := cmp.Diff(fault, apply(spelt)); diff != "" {
			t.Errorf("%v is spelt %v, which differs:\n%s", step, spelt, diff)
		}
	}
}
