package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/saved"
	"github.com/ksim/ksim/internal/server"
)

func init() { commands = append(commands, saveCommand) }

func saveCommand() *cobra.Command {
	var address, readyFile string
	command := &cobra.Command{
		Use:   "save [--control URL] FILE",
		Short: "Write a snapshot of a running cluster to a file",
		Long: `Write a snapshot of a running cluster to a file: its topics, records, offsets, transactions, settings,
ACLs and users, but not its faults and connections. --from FILE starts serve, exec or check from it.`,
		Example: `  ksim save shop.snapshot
  ksim exec --from shop.snapshot -- pytest`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			url, err := controlURL(address, readyFile)
			if err != nil {
				return err
			}
			err = saved.Save(args[0], func(out io.Writer) error { return control.Download(command.Context(), url, out) })
			if err != nil {
				return failed(err)
			}
			return nil
		},
	}
	addControlFlags(command, &address, &readyFile)
	return command
}

// takeSavedState reads the snapshot of --from. An empty name, as from an unset variable, must not pass for none.
func (f *clusterFlags) takeSavedState(options *server.Options) (err error) {
	given := f.command.Flags().Changed
	if given("from") && f.from == "" || given("data-dir") && f.dataDir == "" {
		return errors.New("--from and --data-dir need a path")
	}
	options.DataDir, options.Core.Sized = f.dataDir, options.Core.Sized || given("brokers")
	if f.from != "" {
		options.Core.From, err = saved.Load(f.from)
	}
	return err
}
