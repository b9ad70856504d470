//go:build unix

// Command tools is all that the image holds besides ksim: its entry point, and as much of a shell, of utilities and of
// Kafka's scripts as the health checks of Compose files use. The name by which it is called picks one.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/interp"
)

var tools = map[string]func(args []string) error{
	"run": entryPoint, "sh": shell, "bash": shell,
	"nc": netcat, "grep": grep, "cat": cat, "sleep": sleep, "timeout": timeout,
	"kafka-topics": topics, "kafka-broker-api-versions": apiVersions, "kafka-cluster": cluster,
}

func main() {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".sh")
	err := errors.New("there is no tool of this name")
	if tool := tools[name]; tool != nil {
		err = tool(os.Args[1:])
	}
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s (ksim's stand-in): %v\n", name, err)
		os.Exit(1)
	}
}

func newFlags() *pflag.FlagSet { return pflag.NewFlagSet("", pflag.ContinueOnError) }
