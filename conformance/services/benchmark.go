//go:build clients

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// outFolder keeps each run's report and script.
const outFolder = "out"

// The exit statuses of ksim check and ksim run. Any other means that there is no verdict.
const (
	passed = 0
	failed = 1
)

// benchmark runs cases and adds up their results.
type benchmark struct {
	ksim string

	mistakes, replaysFailed, mendedPassed int
	timesToFind, cleanSweeps              []time.Duration
	sweeps, falseAlarms, unjudged         int
	wrong                                 []string // the cases that missed a goal other than a time
}

// find checks a case that has a mistake, and replays what it finds.
func (b *benchmark) find(ctx context.Context, c testCase) (string, error) {
	b.mistakes++
	status, took, err := b.check(ctx, c, "check")
	if err != nil {
		return "", err
	}
	if status != failed {
		b.wrong = append(b.wrong, c.String())
		return fmt.Sprintf("MISSED, with status %d after %.1f s", status, took.Seconds()), nil
	}
	b.timesToFind = append(b.timesToFind, took)
	result := fmt.Sprintf("found in %.1f s", took.Seconds())
	if *replays == 0 {
		return result, nil
	}
	failures, err := b.replay(ctx, c)
	if err != nil {
		return "", err
	}
	status, err = b.replayMended(ctx, c)
	if err != nil {
		return "", err
	}
	b.replaysFailed += failures
	mended := fmt.Sprintf("ENDS WITH STATUS %d", status)
	if status == passed {
		b.mendedPassed++
		mended = "passes"
	}
	if failures*10 < *replays*9 || status != passed {
		b.wrong = append(b.wrong, c.String())
	}
	return fmt.Sprintf("%s; %d of %d replays fail; mended, it %s", result, failures, *replays, mended), nil
}

func (b *benchmark) replay(ctx context.Context, c testCase) (failures int, err error) {
	for i := range *replays {
		status, _, err := b.run(ctx, c.file(fmt.Sprint("replay-", i+1), ".log"), "run", c.file("check", ".ksim"))
		if err != nil {
			return 0, err
		}
		if status == failed {
			failures++
		}
	}
	return failures, nil
}

func (b *benchmark) replayMended(ctx context.Context, c testCase) (status int, err error) {
	script, err := os.ReadFile(c.file("check", ".ksim"))
	if err != nil {
		return 0, err
	}
	mended := bytes.ReplaceAll(script, []byte(mistakeFlag(c.mistake)), []byte(mistakeFlag(noMistake)))
	if bytes.Equal(mended, script) {
		return 0, fmt.Errorf("%s does not name the mistake", c.file("check", ".ksim"))
	}
	if err := os.WriteFile(c.file("mended", ".ksim"), mended, 0o644); err != nil {
		return 0, err
	}
	status, _, err = b.run(ctx, c.file("mended", ".log"), "run", c.file("mended", ".ksim"))
	return status, err
}

// sweep checks a correct service again and again.
func (b *benchmark) sweep(ctx context.Context, c testCase) (string, error) {
	var clean []time.Duration
	var falseAlarms, unjudged int
	for i := range *sweeps {
		status, took, err := b.check(ctx, c, fmt.Sprint("sweep-", i+1))
		switch {
		case err != nil:
			return "", err
		case status == passed:
			clean = append(clean, took)
		case status == failed:
			falseAlarms++
		default:
			unjudged++
		}
	}
	b.sweeps += *sweeps
	b.cleanSweeps = append(b.cleanSweeps, clean...)
	b.falseAlarms += falseAlarms
	b.unjudged += unjudged
	if len(clean) < *sweeps {
		b.wrong = append(b.wrong, c.String())
	}
	return fmt.Sprintf("%d false alarms and %d without a verdict in %d sweeps; a clean sweep takes %s",
		falseAlarms, unjudged, *sweeps, median(clean)), nil
}

func (b *benchmark) check(ctx context.Context, c testCase, label string) (status int, took time.Duration, err error) {
	script := c.file(label, ".ksim")
	if err := os.RemoveAll(script); err != nil { // an earlier run's must not be replayed
		return 0, 0, err
	}
	extra := []string{"--out=" + script}
	if *budget != 0 {
		extra = append(extra, "--budget="+budget.String())
	}
	return b.run(ctx, c.file(label, ".log"), c.checkArguments(extra...)...)
}

// run runs ksim with its output in a file.
func (b *benchmark) run(ctx context.Context, logPath string, arguments ...string) (status int,
	took time.Duration, err error) {
	output, err := os.Create(logPath)
	if err != nil {
		return 0, 0, err
	}
	defer output.Close()
	process := exec.CommandContext(ctx, b.ksim, arguments...)
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) } // so that it ends its services
	process.Stdout, process.Stderr = output, output
	start := time.Now()
	err = process.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return 0, 0, err
	}
	return process.ProcessState.ExitCode(), time.Since(start), ctx.Err()
}

const tableHead = "| Services | Mistakes found | Median time to find | Replays that fail | Pass once mended " +
	"| False alarms | Median clean sweep |\n|---|---|---|---|---|---|---|\n"

// tableRow is one of the README's results.
func (b *benchmark) tableRow(name string) string {
	found := len(b.timesToFind)
	alarms := fmt.Sprintf("%d in %d sweeps", b.falseAlarms, b.sweeps)
	if b.unjudged > 0 {
		alarms += fmt.Sprintf(", %d without a verdict", b.unjudged)
	}
	return fmt.Sprintf("| %s | %d of %d | %s | %d of %d | %d of %d | %s | %s |", name, found, b.mistakes,
		median(b.timesToFind), b.replaysFailed, found**replays, b.mendedPassed, found*min(*replays, 1), alarms,
		median(b.cleanSweeps))
}

func median(times []time.Duration) string {
	if len(times) == 0 {
		return "(none)"
	}
	sorted := slices.Sorted(slices.Values(times))
	return fmt.Sprintf("%.1f s", (sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2]).Seconds()/2)
}

func (c testCase) file(label, extension string) string {
	return filepath.Join(outFolder, c.name+"."+c.mistake+"."+label+extension)
}
