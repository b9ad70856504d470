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
		Use:           "ksim",
		Short:         "A Kafka cluster for tests that starts in microseconds and fails the way Kafka fails",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second signal ends the process without ceremony
	err := newRoot().ExecuteContext(ctx)
	stop()
	if err == nil {
		return
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{exitUsage, err}
	}
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, "ksim:", exit.err)
	}
	os.Exit(exit.status)
}
