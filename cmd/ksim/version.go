package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/release"
)

func init() { commands = append(commands, versionCommand) }

// version is set when a release or a wheel is linked. Other builds have the module's version.
var version string

type versionInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Kafka lists the values of --kafka-version.
	Kafka []string `json:"kafka"`
}

func readVersion() versionInfo {
	info := versionInfo{version, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, release.Names()}
	if build, ok := debug.ReadBuildInfo(); ok {
		info.Version = cmp.Or(version, build.Main.Version)
	}
	return info
}

func versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "version",
		Short: "Print ksim's version, and the Kafka releases that it can stand in for",
		Example: `  ksim version
  ksim version --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			info := readVersion()
			if asJSON {
				return printJSON(command.OutOrStdout(), info)
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "ksim %s (%s, %s), for Kafka %s\n",
				info.Version, info.Go, info.Platform, strings.Join(info.Kafka, ", "))
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return command
}
