package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/timeline"
)

// htmlFlag is the path that --html names, or empty.
type htmlFlag string

func (f *htmlFlag) add(command *cobra.Command, of string) {
	command.Flags().StringVar((*string)(f), "html", "",
		"write the timeline of "+of+" to `FILE`, as a page that needs nothing else")
}

func (f htmlFlag) check() error { return checkReport("html", string(f)) }

func (f htmlFlag) write(command *cobra.Command, snapshots ...*timeline.Snapshot) error {
	if f == "" || len(snapshots) == 0 {
		return nil
	}
	if err := timeline.WriteFile(string(f), snapshots...); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	if asJSON, _ := command.Flags().GetBool("json"); !asJSON { // not every command has that flag
		command.PrintErrf("The timeline is in %s\n", f)
	}
	return nil
}
