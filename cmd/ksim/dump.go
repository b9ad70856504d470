package main

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/dump"
)

func init() { commands = append(commands, dumpCommand) }

type dumpFlags struct {
	address, readyFile, from    string
	follow, uncommitted, decode bool
	count                       int
	wait                        time.Duration
}

func dumpCommand() *cobra.Command {
	var f dumpFlags
	command := &cobra.Command{
		Use:   "dump [flags] TOPIC[/PARTITION]",
		Short: "Print a topic's records as JSON Lines",
		Long: `Print the records of a running cluster's topic as JSON Lines, which the step seed reads back to the same
bytes. It prints what a read_committed consumer would get, partition by partition.`,
		Example: `  ksim dump orders > orders.jsonl
  ksim dump orders --follow --from end
  ksim dump invoices --count 3 --wait 10s`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one topic, as in ksim dump orders")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	flags := command.Flags()
	addControlFlags(command, &f.address, &f.readyFile)
	flags.BoolVarP(&f.follow, "follow", "f", false, "go on printing records as they arrive")
	flags.DurationVar(&f.wait, "wait", 0, "follow for this long; with --count, fail if too few have arrived by then")
	flags.IntVar(&f.count, "count", 0, "end after `N` records")
	flags.StringVar(&f.from, "from", "start",
		"the `PLACE` to begin at: start, end, PARTITION:OFFSET,... or, for one partition, an offset")
	flags.BoolVar(&f.uncommitted, "uncommitted", false, "also print the records of open and aborted transactions")
	flags.BoolVar(&f.decode, "decode", false, "print keys and values that name a schema of the registry as JSON")
	return command
}

func (f *dumpFlags) run(command *cobra.Command, args []string) error {
	query := f.query(command, args[0])
	if _, err := dump.ParseQuery(query); err != nil {
		return err
	}
	address, err := controlURL(f.address, f.readyFile)
	if err != nil {
		return err
	}
	notice := func(text string) { loggerOf(command).Warn(text) }
	if err := control.Dump(command.Context(), address, query, command.OutOrStdout(), notice); err != nil {
		return failed(err)
	}
	return nil
}

func (f *dumpFlags) query(command *cobra.Command, name string) url.Values {
	topic, partition, hasPartition := strings.Cut(name, "/")
	query := url.Values{"topic": {topic}, "from": {f.from}, "decode": {strconv.FormatBool(f.decode)}}
	if hasPartition {
		query.Set("partition", partition)
	}
	if f.uncommitted {
		query.Set("isolation", "read_uncommitted")
	}
	if command.Flags().Changed("count") {
		query.Set("count", strconv.Itoa(f.count))
	}
	if command.Flags().Changed("wait") {
		query.Set("wait", f.wait.String())
	} else if f.follow {
		query.Set("wait", "forever")
	}
	return query
}
