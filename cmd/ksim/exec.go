package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/supervisor"
	"github.com/ksim/ksim/internal/timeline"
)

func init() { commands = append(commands, execCommand) }

const (
	// Statuses as a shell gives them.
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
	// gracePeriod is how long the command has to end after ksim was told to.
	gracePeriod = 10 * time.Second
)

func execCommand() *cobra.Command {
	var flags clusterFlags
	var scriptFile string
	var failOn []string
	var html htmlFlag
	command := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARG]...",
		Short: "Run a command against a fresh cluster",
		Long: `Run a command with KAFKA_BOOTSTRAP_SERVERS and KSIM_CONTROL set, and pass on its exit status.
If that is 0, the status is 1 when --script failed, or when a kind in --fail-on is found or undecided,
or there is nothing to judge because no client wrote or read.`,
		Example: `  ksim exec --topic orders -- pytest
  ksim exec --script failover.ksim --fail-on lost,duplicated --html run.html -- ./producer`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if name, _, assigns := strings.Cut(args[0], "="); assigns && !strings.ContainsAny(name, `/\`) { // an error would quote the value
				return fmt.Errorf("%s=... is not a command; set a variable before ksim, or with env", name)
			}
			kinds, err := findingKinds(failOn)
			if err = cmp.Or(err, html.check()); err != nil {
				return err
			}
			options, err := flags.options(command.ErrOrStderr())
			if err != nil {
				return err
			}
			script, err := loadBeside(scriptFile, &options, command.Flags().Changed("brokers"))
			if err != nil {
				return err
			}
			judge := &judge{kinds: kinds, done: map[string]int{}}
			options.Host = func(server steps.Host) steps.Host { judge.Host = server; return judge }
			cluster, err := standalone.Start(command.Context(), options)
			if err != nil {
				return err
			}
			defer cluster.Close()
			if err := judge.openAccount(); err != nil {
				return err
			}
			verdict := runBeside(command, cluster, args, script, judge)
			return withTimeline(command, html, cluster, filepath.Base(args[0]), verdict)
		},
	}
	flags.add(command, 0)
	command.Flags().StringVar(&scriptFile, "script", "",
		"run the steps in `FILE` while the command runs; its opening set-up steps run before")
	command.Flags().StringSliceVar(&failOn, "fail-on", nil,
		"settle the cluster afterwards, and fail on these `KINDS` of audit findings, such as lost,duplicated")
	html.add(command, "the cluster")
	command.Flags().SetInterspersed(false)
	return command
}

// withTimeline writes the page, if one is wanted, and passes on the verdict. The title is not the
// whole command line, which may hold a password.
func withTimeline(command *cobra.Command, html htmlFlag, cluster *standalone.Cluster, title string,
	verdict error) error {
	if html == "" || cluster.Broken() != nil {
		return verdict
	}
	var snapshot *timeline.Snapshot
	cluster.Inspect(func(c *core.Cluster) { snapshot = timeline.Take(c, title) })
	exit, failed := errors.AsType[*exitError](verdict)
	if !failed {
		return html.write(command, snapshot)
	}
	if snapshot.Failure = fmt.Sprintf("exit status %d", exit.status); exit.err != nil {
		snapshot.Failure, _, _ = strings.Cut(exit.err.Error(), "\n")
	}
	return &exitError{exit.status, errors.Join(exit.err, html.write(command, snapshot))}
}

func runBeside(command *cobra.Command, cluster *standalone.Cluster, args []string, script *steps.Script,
	judge *judge) error {
	running, ended := context.WithCancel(command.Context())
	defer ended()
	program := exec.Command(args[0], args[1:]...)
	program.Env = append(os.Environ(), cluster.Environment()...)
	program.Stdin, program.Stdout, program.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	group, err := supervisor.StartInteractive(program)
	if errors.Is(err, fs.ErrPermission) {
		return &exitError{exitCannotRun, err}
	} else if err != nil {
		return &exitError{exitNotFound, err}
	}
	context.AfterFunc(running, func() { group.Terminate(gracePeriod) })

	go func() {
		_ = cluster.Wait(running) // Broken tells below
		ended()                   // the command might wait for a broken cluster for ever
	}()
	scriptErr := make(chan error, 1)
	go func() {
		err := runOutliving(command.Context(), running, cluster, script, command.ErrOrStderr())
		if steps.IsUnmet(err) {
			cluster.Inspect(func(c *core.Cluster) { err = withEvents(err, c) })
		}
		if scriptErr <- err; err != nil {
			ended() // the command may be waiting for what the script did not get to do
		}
	}()
	status := exitStatus(group.Wait())
	stoppedByKsim := running.Err() != nil && command.Context().Err() == nil
	ended()
	err = <-scriptErr
	if stoppedByKsim {
		status = 0
	}
	err = cmp.Or(cluster.Broken(), errors.Join(err, judge.verdict()))
	if status == 0 && err == nil {
		return nil
	}
	return &exitError{cmp.Or(status, exitFailed), err}
}

func exitStatus(status supervisor.Status) int {
	if status.Signal != 0 {
		return exitSignalled + int(status.Signal)
	}
	return status.Code
}
