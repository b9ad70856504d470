package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/check"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
)

func init() { commands = append(commands, checkCommand) }

type checkFlags struct {
	check.Options
	cluster              clusterFlags
	inputs               []string
	out, junit           string
	html                 htmlFlag
	json, exitWithParent bool
}

func checkCommand() *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check [flags] -- COMMAND [ARG]...",
		Short: "Find the fault under which your service loses or repeats its work",
		Long: `Find the fault under which your service loses or repeats its work.

The command gets KAFKA_BOOTSTRAP_SERVERS, KSIM_INSTANCE (1, 2, ...) and KSIM_DIR, a new folder for each
trial, and is restarted when it exits. Runs without faults show what it should write. Each trial then
strikes at one of its requests, on a fresh cluster, and compares.

Exit status: 0 nothing was found; 1 a failure was found; 2 bad usage, or it cannot judge.`,
		Example: `  ksim check --input orders=orders.jsonl -- ./billing
  ksim check --topic orders:3 --input orders=orders.jsonl --once invoices --out bug.ksim -- python billing.py
  ksim check --input orders=orders.jsonl --effects 'sqlite3 $KSIM_DIR/db "select * from paid"' --once effects -- npm start`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringArrayVar(&f.inputs, "input", nil, "feed the service the records of a seed file, as `TOPIC=FILE`")
	flags.StringVar(&f.Effects, "effects", "",
		"a `SHELL_CMD` that prints the service's outputs outside Kafka after a trial, one on each line")
	flags.StringVar(&f.Reset, "reset", "",
		"a `SHELL_CMD` that clears outside state before each trial; trials then run in turn")
	flags.StringSliceVar(&f.Once, "once", nil, "allow no extra output in these `NAMES`: topics, or effects")
	flags.StringSliceVar(&f.Ordered, "ordered", nil,
		"need each key's outputs in order in these `NAMES`: topics, or effects")
	flags.StringVar(&f.DeadLetter, "dead-letter", "",
		"a record in this `TOPIC` excuses the missing outputs of its input")
	flags.StringSliceVar(&f.Ignore, "ignore", nil,
		"do not compare a `FIELD`: a name or path in JSON, a column's number, key, or topic:NAME")
	flags.DurationVar(&f.Budget, "budget", 0, fmt.Sprintf("stop after this long, and spend what the planned trials "+
		"leave on combinations of faults (default: only the planned trials, for up to %v)", check.DefaultBudget))
	flags.IntVar(&f.Parallel, "parallel", 0,
		"run `N` trials at once (default: by the cores and the CPU time that the service takes)")
	flags.StringVar(&f.out, "out", "", "write the script of a failure to `FILE`, for ksim run")
	flags.StringVar(&f.junit, "junit", "", "also write the results to `FILE` as JUnit XML")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.BoolVar(&f.exitWithParent, "exit-with-parent", false, "end when the process that started ksim does")
	f.html.add(command, "a failure, or else of a run without faults,")
	f.cluster.addShape(command)
	flags.SetInterspersed(false)
	return command
}

func (f *checkFlags) run(command *cobra.Command, args []string) error {
	if err := f.prepare(command, args); err != nil {
		return err
	}
	erase := f.showProgress(command.ErrOrStderr())
	ctx := command.Context()
	if f.exitWithParent {
		ctx = standalone.UntilParentExits(ctx)
	}
	result, err := check.Run(ctx, f.Options)
	if erase(); err != nil {
		return err
	}
	if f.json {
		err = printJSON(command.OutOrStdout(), result)
	} else {
		_, err = io.WriteString(command.OutOrStdout(), result.String())
	}
	switch err = errors.Join(err, f.writeFiles(command, result)); result.Verdict {
	case check.Found:
		return failed(err)
	case check.Undecided:
		return &exitError{exitUsage, err}
	default:
		return err
	}
}

func (f *checkFlags) prepare(command *cobra.Command, args []string) (err error) {
	for name, zero := range map[string]bool{"budget": f.Budget == 0, "parallel": f.Parallel == 0} {
		if zero && command.Flags().Changed(name) {
			return fmt.Errorf("--%s must be above zero", name)
		}
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return err
	}
	if err := cmp.Or(prepareJUnit(f.junit), checkOutput("out", f.out), f.html.check()); err != nil {
		return err
	}
	for _, input := range f.inputs {
		topic, path, _ := strings.Cut(input, "=")
		if topic == "" || path == "" {
			return fmt.Errorf("--input takes TOPIC=FILE, not %q", input)
		}
		if err := f.AddInput(topic, path); err != nil {
			return fmt.Errorf("--input: %w", err)
		}
	}
	f.Command, f.Timeline = args, f.html != ""
	return cmp.Or(f.PlaceScript(f.out), f.describeCluster(command))
}

// describeCluster turns the cluster's flags into steps.
func (f *checkFlags) describeCluster(command *cobra.Command) error {
	options, err := f.cluster.options(command.ErrOrStderr())
	if err != nil {
		return err
	}
	f.Cluster, f.Registry = steps.ClusterArguments(options.Server.Core), options.Registry
	if from := options.Server.Core.From; from != nil {
		f.StartFrom(from, f.cluster.from)
	}
	for _, script := range options.StartUp {
		f.SetUp = append(f.SetUp, script.Steps...)
	}
	switch f.Security, f.TLSClients = options.Server.Security, options.TLSClients; {
	case options.Server.Listeners[0].BalancerPort != 0:
		return errors.New("--load-balancer takes no port with check, where each trial has ports of its own")
	case options.TLSDir != "":
		return errors.New("--tls-dir does not go with check, where each trial has certificates of its own; the " +
			"service finds them by the KSIM_ variables")
	case f.out != "" && f.secured():
		return errors.New("--out does not go with the flags for TLS, SASL and ACLs, since a script's cluster has " +
			"none of them")
	}
	return nil
}

func (f *checkFlags) secured() bool { return !reflect.ValueOf(f.Security).IsZero() }

func (f *checkFlags) writeFiles(command *cobra.Command, result *check.Result) (err error) {
	switch {
	case result.Script != "" && f.out != "":
		if err = os.WriteFile(f.out, []byte(result.Script), 0o666); err == nil && !f.json {
			command.PrintErrf("To replay it: ksim run %s\n", f.out)
		}
	case result.Script != "" && !f.json && !f.secured():
		command.PrintErrln("--out FILE writes a script that replays it.")
	}
	if f.junit != "" {
		err = errors.Join(err, writeJUnit(f.junit, result.Cases()))
	}
	if result.Timeline != nil {
		err = errors.Join(err, f.html.write(command, result.Timeline))
	}
	return err
}

// showProgress keeps the check's state and its time on the last line of a terminal, and returns how to erase it.
func (f *checkFlags) showProgress(out io.Writer) (erase func()) {
	if !isTerminal(out) {
		return func() {}
	}
	began, ticker := time.Now(), time.NewTicker(time.Second)
	states, done := make(chan string), make(chan struct{})
	f.Progress = func(state string) { states <- state }
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for state := ""; ; {
			select {
			case state = <-states:
			case <-ticker.C:
			case <-done:
				fmt.Fprintf(out, "\r%70s\r", "")
				return
			}
			fmt.Fprintf(out, "\r%-70s", fmt.Sprintf("%3.0f s  %s", time.Since(began).Seconds(), state))
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}
