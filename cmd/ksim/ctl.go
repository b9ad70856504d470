package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() { commands = append(commands, ctlCommand) }

func ctlCommand() *cobra.Command {
	var address, readyFile string
	var asJSON bool
	command := &cobra.Command{
		Use:   "ctl [--control URL] STEP...",
		Short: "Do one step on a running cluster",
		Long: `Do one step on a running cluster. The exit status is 1 if it cannot be done, a check does not hold,
or produce had no record acknowledged. To fail on any error of a workload, add ksim ctl expect result error=none.
` + steps.Help(),
		Example: `  ksim ctl stall followers:orders/0
  ksim ctl kill leader:orders/0
  ksim ctl settle
  ksim ctl --json status`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("no step is given; ksim ctl --help lists them")
			}
			return nil
		},
		ValidArgsFunction: completeStep,
		RunE: func(command *cobra.Command, args []string) error {
			args, err := takeLaterFlags(command, args)
			if err != nil {
				return err
			}
			if help, _ := command.Flags().GetBool("help"); help {
				return command.Help()
			}
			step, err := stepOf(args)
			if err != nil {
				return err
			}
			url, err := controlURL(address, readyFile)
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			if !asJSON {
				out = coloured(out)
			}
			if err := control.Send(command.Context(), url, step, asJSON, out); err != nil {
				return failed(err)
			}
			return nil
		},
	}
	addControlFlags(command, &address, &readyFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	command.Flags().SetInterspersed(false)
	return command
}

// addControlFlags adds the flags that name a running cluster, for controlURL.
func addControlFlags(command *cobra.Command, address, readyFile *string) {
	command.Flags().StringVar(address, "control", "", "`URL` of the control endpoint; the default is $KSIM_CONTROL")
	command.Flags().StringVar(readyFile, "ready-file", "",
		"take that URL from the ready `FILE` of ksim serve; the default is $KSIM_READY_FILE")
}

// controlURL reads the variables itself. As the defaults of flags, --help would print their secret.
func controlURL(address, readyFile string) (string, error) {
	if address == "" && readyFile == "" {
		address = os.Getenv("KSIM_CONTROL")
	}
	if address != "" {
		return address, nil
	}
	if readyFile = cmp.Or(readyFile, os.Getenv("KSIM_READY_FILE")); readyFile == "" {
		return "", errors.New("no cluster is named; set KSIM_CONTROL to the URL that ksim serve prints, or give --control")
	}
	ready, err := standalone.ReadReadyFile(readyFile)
	if err != nil {
		return "", failed(err)
	}
	return ready.Control, nil
}

// takeLaterFlags parses the long flags that follow the verb. A word such as -1 belongs to the step.
func takeLaterFlags(command *cobra.Command, args []string) ([]string, error) {
	i := slices.IndexFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, "--") && arg != "--" }) + 1
	if i == 0 {
		return args, nil
	}
	if err := command.Flags().Parse(args[i:]); err != nil {
		return nil, err
	}
	return takeLaterFlags(command, slices.Concat(args[:i], command.Flags().Args()))
}

// stepOf takes each argument as one word or option, or a single one as a whole line.
func stepOf(args []string) (*steps.Step, error) {
	if len(args) == 1 && strings.ContainsAny(args[0], " \t") {
		script, err := steps.ParseIn(".", "", args[0])
		if line, ok := errors.AsType[*steps.LineError](err); ok {
			return nil, line.Err
		}
		if err != nil || len(script.Steps) != 1 {
			return nil, errors.New("ksim ctl takes exactly one step; POST several to /steps")
		}
		return script.Steps[0], nil
	}
	var tokens []grammar.Token
	for _, arg := range args[1:] {
		tokens = append(tokens, grammar.Argument(arg))
	}
	return steps.NewIn(".", args[0], tokens...)
}
