//go:build bench && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	checker "github.com/ksim/ksim/internal/check"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

const (
	services = "github.com/ksim/ksim/conformance/services"
	// smokeBudget ends a smoke run's sweep soon after its runs without faults.
	smokeBudget = 2 * time.Second
)

var (
	trialCount   = figure{"trials", count}
	longestTrial = figure{"the longest", seconds}
	allTrials    = figure{"all together", seconds}
)

var checkRow = &row{
	name: "check", title: "`ksim check`, a clean sweep of the Go service `invoices`; CPU is ksim's own",
	variants: []variant{{name: ksim, target: ksim, maxRounds: 3}}, pass: sweep, once: true,
	figures: []figure{wallTime, cpuTime, trialCount, longestTrial, allTrials},
}

// sweep makes the call that the command makes.
func sweep(t *trial) values {
	dir := must(os.MkdirTemp("", "ksim-bench"))
	defer os.RemoveAll(dir)
	options := checker.Options{Command: []string{filepath.Join(dir, "invoices")}}
	runGo("build", "-tags", "clients", "-o", options.Command[0], services+"/go/invoices")
	folder := runGo("list", "-tags", "clients", "-f", "{{.Dir}}", services)
	check(options.AddInput("orders", filepath.Join(folder, "data", "orders.jsonl")))
	for _, topic := range []string{"orders", "invoices"} {
		options.SetUp = append(options.SetUp, must(steps.New("topic", grammar.Word(topic), grammar.Option("partitions", 3))))
	}
	if t.Shrink > 1 {
		options.Budget = smokeBudget
	}
	var result *checker.Result
	v := t.timed(1, func() { result = must(checker.Run(t.ctx, options)) })
	if result.Verdict == checker.Found || t.Shrink == 1 && result.Verdict != checker.Passed {
		check(fmt.Errorf("the service is correct, but: %v", result))
	}
	v[trialCount.name] = float64(result.Ran)
	for _, trial := range result.Trials {
		v[longestTrial.name] = max(v[longestTrial.name], trial.Seconds)
		v[allTrials.name] += trial.Seconds
	}
	return v
}

func runGo(arguments ...string) (output string) {
	command := exec.Command("go", arguments...)
	command.Stderr = os.Stderr
	return strings.TrimSpace(string(must(command.Output())))
}
