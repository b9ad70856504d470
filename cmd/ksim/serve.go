package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/standalone"
)

func init() { commands = append(commands, serveCommand) }

func serveCommand() *cobra.Command {
	var flags clusterFlags
	var readyFile string
	var exitWithParent bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a cluster for clients in any language",
		Long: `Run a cluster for clients in any language, until SIGINT, SIGTERM or SIGHUP.
Once all brokers listen, it prints KAFKA_BOOTSTRAP_SERVERS and KSIM_CONTROL.`,
		Example: `  ksim serve --topic orders --control 127.0.0.1:9091
  ksim serve --data-dir kafka-data --topic orders
  ksim serve --port 0 --ready-file ksim.json --set min.insync.replicas=2
  ksim serve --tls --user alice:secret --acl "allow alice all topic=orders"
  ksim serve --listen host://127.0.0.1:9092 --listen docker://0.0.0.0:19092 --advertise docker://host.docker.internal`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			if exitWithParent {
				ctx = standalone.UntilParentExits(ctx)
			}
			if readyFile = cmp.Or(readyFile, os.Getenv("KSIM_READY_FILE")); readyFile != "" {
				standalone.RemoveStaleReadyFile(readyFile)
			}
			cluster, err := flags.start(command)
			if err != nil {
				return err
			}
			defer cluster.Close()
			// Once the addresses are known, a long step may hold the cluster, and a signal must not wait for it.
			environment, bootstrap := cluster.Environment(), cluster.Bootstrap()
			if readyFile != "" {
				remove, err := cluster.WriteReadyFile(readyFile)
				if err != nil {
					return err
				}
				defer remove()
			}
			fmt.Fprintln(command.OutOrStdout(), strings.Join(environment, "\n"))
			if isTerminal(command.ErrOrStderr()) && !logsJSON(command) {
				command.PrintErrf("Watch the cluster at %s/\n", cluster.ControlURL())
			}
			log := loggerOf(command)
			log.Info("the cluster is ready", "bootstrap", bootstrap, "control", cluster.ControlOrigin())
			if err := cluster.Wait(ctx); err != nil {
				return failed(err)
			}
			log.Info("the cluster is closing", "cause", context.Cause(ctx))
			return nil
		},
	}
	flags.add(command, 9092)
	command.Flags().StringVar(&flags.dataDir, "data-dir", "",
		"keep the cluster in the folder `DIR`, and carry on from there at the next start")
	command.Flags().StringVar(&readyFile, "ready-file", "",
		"write the addresses to `FILE` as JSON once all brokers listen, and remove it on exit; the default is $KSIM_READY_FILE")
	command.Flags().BoolVar(&exitWithParent, "exit-with-parent", false, "exit when the process that started ksim does")
	return command
}
