// Command ksim runs a Kafka cluster for tests, and fails it on request.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses. `ksim exec` passes on its command's instead.
const (
	exitFailed = 1
	exitUsage  = 2
)

// exitError ends the program with a status. A nil err has nothing more to say.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

func failed(err error) error { return &exitError{exitFailed, err} }

// commands holds the constructor of each subcommand, added by its own file.
var commands []func() *cobra.Command

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "ksim",
		Short: "A Kafka cluster for tests that starts in microseconds and fails the way Kafka fails",
		Example: `  ksim serve --topic orders --control 127.0.0.1:9091
  ksim ctl --control 127.0.0.1:9091 kill leader:orders/0
  ksim exec --topic orders --fail-on lost -- ./my-tests
  ksim run --example acks-1`,
		Version:       readVersion().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addLogFlags(root)
	for _, command := range commands {
		root.AddCommand(command())
	}
	addHelpAndCompletion(root)
	return root
}

// interruption is the cause with which a signal ends the context of a command.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return "stopped by a signal: " + i.signal.String() }

func untilSignal() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		received := <-signals
		signal.Stop(signals) // a second signal ends the process without ceremony
		cancel(interruption{received.(syscall.Signal)})
	}()
	return ctx
}

// exitOf gives work that a signal cut short a status of its own, so that it passes for neither a
// success nor a finding. A signal is the proper end of serve, and exec has its command's status.
func exitOf(command *cobra.Command, err, cause error) *exitError {
	exit, hasStatus := errors.AsType[*exitError](err)
	stop, interrupted := errors.AsType[interruption](cause)
	switch {
	case interrupted && command.Name() == "serve" && errors.Is(err, context.Canceled):
		return &exitError{}
	case interrupted && command.Name() != "serve" && command.Name() != "exec":
		return &exitError{exitSignalled + int(stop.signal), stop}
	case hasStatus:
		return exit
	case err != nil:
		return &exitError{exitUsage, err}
	}
	return &exitError{}
}

func main() {
	ctx := untilSignal()
	command, err := newRoot().ExecuteContextC(ctx)
	exit := exitOf(command, err, context.Cause(ctx))
	if exit.err != nil {
		printError(command, exit.err)
	}
	os.Exit(exit.status)
}
