package main

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of some words, in any letter case.
type choice struct {
	word  string
	words []string
}

func (c *choice) String() string { return c.word }
func (c *choice) Type() string   { return strings.Join(c.words, "|") }

func (c *choice) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(c.words, word) {
		return fmt.Errorf("it takes one of %s", strings.Join(c.words, ", "))
	}
	c.word = word
	return nil
}

func addLogFlags(root *cobra.Command) {
	add := func(name, usage string, c *choice) {
		root.PersistentFlags().Var(c, name, usage)
		completeFlag(root, name, c.words...)
	}
	add("log-format", "the form of the log on standard error", &choice{"text", []string{"text", "json"}})
	add("log-level", "the least grave entries to log", &choice{"warn", []string{"debug", "info", "warn", "error"}})
}

func logsJSON(command *cobra.Command) bool {
	return command.Flag("log-format").Value.String() == "json"
}

func loggerOf(command *cobra.Command) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(command.Flag("log-level").Value.String())) // the flag takes only slog's names
	options := &slog.HandlerOptions{Level: level}
	if logsJSON(command) {
		return slog.New(slog.NewJSONHandler(command.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(command.ErrOrStderr(), options))
}

// printError writes for a person, unless a program reads the log.
func printError(command *cobra.Command, err error) {
	if logsJSON(command) {
		loggerOf(command).Error(err.Error())
		return
	}
	command.PrintErrln("ksim:", err)
}
