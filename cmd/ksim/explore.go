package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/search"
	"github.com/ksim/ksim/internal/steps"
)

func init() { commands = append(commands, exploreCommand) }

type exploreFlags struct {
	search.Options
	maxCrashed, shard, out string
	html                   htmlFlag
	matrix, json           bool
}

func exploreCommand() *cobra.Command {
	var f exploreFlags
	command := &cobra.Command{
		Use:   "explore",
		Short: "Search fault schedules for the loss of an acknowledged record",
		Long: `Search fault schedules for the loss of an acknowledged record.

Each run is a script of random faults and writes, after which the cluster is mended and audited.
The first run that fails is shrunk to a short script, on which ksim run fails too.

With --workload transactions, an application copies one topic to another in transactions, and a
duplicate or a read of an aborted record is a failure too. With --workload share, a share group
works off the topic, and so is a record that it skips, or gets again after it has accepted it.

Exit status: 0 nothing was found; 1 a failure was found; 2 bad usage, or a search in which most
runs acknowledged no write, or committed no transaction, during a fault.`,
		Example: `  ksim explore --acks 1 --out lost.ksim --html lost.html
  ksim explore --acks all --set min.insync.replicas=2 --faults stall,powerloss --max-crashed 1
  ksim explore --workload transactions --set min.insync.replicas=2 --kafka-version 4.0
  ksim explore --matrix`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return f.explore(command) },
	}
	flags := command.Flags()
	flags.StringVar(&f.Workload, "workload", search.Produce, "what the clients do: `produce|transactions|share`")
	flags.StringArrayVar(&f.Settings, "set", nil, "a Kafka broker or topic setting, as `KEY=VALUE`")
	addKafkaVersion(command, &f.KafkaVersion)
	flags.IntVar(&f.Brokers, "brokers", 3, "number of brokers")
	flags.StringVar(&f.Acks, "acks", "all", "the producer's acks: `0|1|all`")
	flags.StringSliceVar(&f.Faults, "faults", chaos.DefaultKinds(),
		"the steps to draw faults from, a `LIST` of: "+strings.Join(chaos.Kinds(), ", "))
	flags.StringVar(&f.maxCrashed, "max-crashed", "all", "a run kills, powers off or wipes at most `N` distinct brokers")
	flags.IntVar(&f.Runs, "runs", 0, fmt.Sprintf("make `N` runs (default %d; %d for each cell of the matrix)",
		search.DefaultRuns, search.DefaultCellRuns))
	flags.Uint64Var(&f.Seed, "seed", 1, "the same seed `S` gives the same result")
	flags.StringVar(&f.out, "out", "", "write the script of a failure to `FILE`")
	flags.StringVar(&f.shard, "shard", "1/1", "make only part `I/N` of the runs, with I from 1 to N")
	flags.IntVar(&f.Workers, "workers", 0, "use `N` cores (default all)")
	flags.BoolVar(&f.matrix, "matrix", false,
		"search acks, min.insync.replicas and unclean election against each kind of fault")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	f.html.add(command, "a failure")
	return command
}

func (f *exploreFlags) check(command *cobra.Command) error {
	for name, n := range map[string]int{"runs": f.Runs, "workers": f.Workers, "brokers": f.Brokers} {
		if n == 0 && command.Flags().Changed(name) {
			return fmt.Errorf("--%s must be at least 1", name)
		}
	}
	for _, name := range []string{"workload", "acks", "faults", "max-crashed", "out", "html"} {
		if f.matrix && command.Flags().Changed(name) {
			return fmt.Errorf("--%s does not go with --matrix, which makes many searches of its own", name)
		}
	}
	if f.MaxCrashed = chaos.NoLimit; !strings.EqualFold(f.maxCrashed, "all") {
		n, err := strconv.ParseUint(f.maxCrashed, 10, 31)
		if f.MaxCrashed = int(n); err != nil {
			return fmt.Errorf("--max-crashed takes a number of brokers or all, not %q", f.maxCrashed)
		}
	}
	if _, err := fmt.Sscanf(f.shard+"\n", "%d/%d\n", &f.Shard, &f.Shards); err != nil || f.Shards < 1 {
		return fmt.Errorf("--shard takes I/N, such as 2/4, not %q", f.shard)
	}
	return cmp.Or(checkOutput("out", f.out), f.html.check())
}

func (f *exploreFlags) explore(command *cobra.Command) error {
	if err := f.check(command); err != nil {
		return err
	}
	f.warnOfIdleSettings(command)
	debug.SetGCPercent(search.GCPercent)
	if f.matrix {
		return f.exploreMatrix(command)
	}
	done := f.showProgress(command.ErrOrStderr(), "runs")
	result, err := search.Run(command.Context(), f.Options)
	done()
	if err == nil {
		err = f.print(command.OutOrStdout(), result)
	}
	if err != nil || result.Failure == nil {
		return err
	}
	if f.out != "" {
		if err := os.WriteFile(f.out, []byte(result.Failure.Script), 0o666); err != nil {
			return err
		}
		command.PrintErrf("To replay it: ksim run %s\n", f.out)
	}
	return cmp.Or(f.drawFailure(command, result.Failure), failed(nil))
}

func (f *exploreFlags) warnOfIdleSettings(command *cobra.Command) {
	settings := config.Values{}
	_ = steps.AddSettings(settings, f.Settings) // the search refuses what is wrong
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return config.Brokers.Find(name) == nil && config.Topics.Find(name) == nil && config.ListenerOf(name) == ""
	})
	for _, notice := range config.IdleNotices(settings, nil) {
		loggerOf(command).Warn(notice)
	}
}

// drawFailure replays the script, since the search keeps no history.
func (f *exploreFlags) drawFailure(command *cobra.Command, failure *search.Failure) error {
	if f.html == "" || failure.Kind == search.Panic {
		return nil
	}
	name := cmp.Or(f.out, fmt.Sprintf("run %d of seed %d", failure.Run, f.Seed))
	source := script.Source{Name: name, Load: func() (*steps.Script, error) { return steps.Parse(name, failure.Script) }}
	_, timelines := runAll(command.Context(), []script.Source{source}, true, io.Discard)
	return f.html.write(command, timelines...)
}

func (f *exploreFlags) exploreMatrix(command *cobra.Command) error {
	done := f.showProgress(command.ErrOrStderr(), "cells")
	matrix, err := search.RunMatrix(command.Context(), f.Options)
	done()
	if err != nil {
		return err
	}
	if err := f.print(command.OutOrStdout(), matrix); err != nil {
		return err
	}
	if bugs := matrix.Bugs(); len(bugs) > 0 {
		return failed(errors.New(search.Kind(bugs[0].Verdict).Headline() + "; for its script, search with " +
			bugs[0].Flags()))
	}
	return nil
}

func (f *exploreFlags) print(out io.Writer, result fmt.Stringer) error {
	if f.json {
		return printJSON(out, result)
	}
	_, err := io.WriteString(out, result.String())
	return err
}

// showProgress keeps a count on the last line of a terminal, and returns how to erase it.
func (f *exploreFlags) showProgress(out io.Writer, unit string) (erase func()) {
	if !isTerminal(out) {
		return func() {}
	}
	var shown time.Time
	f.Progress = func(done, total int) {
		if time.Since(shown) >= 100*time.Millisecond {
			shown = time.Now()
			fmt.Fprintf(out, "\r%d of %d %s", done, total, unit)
		}
	}
	return func() { fmt.Fprintf(out, "\r%60s\r", "") }
}
