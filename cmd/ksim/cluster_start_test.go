package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/standalone"
)

func TestServeHasFreshIDsAndACoordinatorUnlessFlagsSayOtherwise(t *testing.T) {
	start := func(flags ...string) (producerID int64, refusal int16) {
		client, ctx := connect(t, startServe(t, append(flags, "--brokers", "1")...).Bootstrap)
		producerID, _, err := client.ProducerID(ctx)
		if err != nil {
			t.Fatal(err)
		}
		found, err := (&kmsg.FindCoordinatorRequest{CoordinatorKeys: []string{"g"}}).RequestWith(ctx, client.Broker(1))
		if err != nil {
			t.Fatal(err)
		}
		return producerID, found.Coordinators[0].ErrorCode
	}
	if id, refusal := start(); id == 0 || refusal != code.None {
		t.Errorf("by default, the producer id is %d, and the first lookup gets %s", id, code.Name(refusal))
	}
	if id, refusal := start("--seed", "0", "--cold-start"); id != 0 || refusal != code.CoordinatorNotAvailable {
		t.Errorf("with the flags, the producer id is %d, and the first lookup gets %s", id, code.Name(refusal))
	}
}

func TestAScriptBesideACommandGivesItsSeedUnlessAFlagDoes(t *testing.T) {
	for _, test := range []struct {
		script      string
		flags, want core.Options
	}{
		{"cluster brokers=1", core.Options{}, core.Options{}},
		{"cluster seed=0 cold-start", core.Options{}, core.Options{Seeded: true, ColdStart: true}},
		{"cluster seed=5", core.Options{Seed: 7, Seeded: true, ColdStart: true}, core.Options{Seed: 7, Seeded: true, ColdStart: true}},
	} {
		path := filepath.Join(t.TempDir(), "beside.ksim")
		if err := os.WriteFile(path, []byte(test.script), 0o644); err != nil {
			t.Fatal(err)
		}
		var options standalone.Options
		options.Server.Core = test.flags
		if _, err := loadBeside(path, &options, false); err != nil {
			t.Fatal(err)
		}
		if got := options.Server.Core; got.Seed != test.want.Seed || got.Seeded != test.want.Seeded || got.ColdStart != test.want.ColdStart {
			t.Errorf("%q gives %+v", test.script, got)
		}
	}
}
