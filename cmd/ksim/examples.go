package main

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/scenarios"
)

func init() { commands = append(commands, examplesCommand) }

const scriptSuffix = ".ksim"

func examplesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "examples [NAME]",
		Short: "List the shipped scripts, or print one",
		Example: `  ksim examples
  ksim examples acks-1 > mine.ksim`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return exampleNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listExamples(command.OutOrStdout())
			}
			text, err := exampleText(args[0])
			fmt.Fprint(command.OutOrStdout(), text)
			return err
		},
	}
}

func exampleNames() []string {
	names, _ := fs.Glob(scenarios.Examples(), "*") // the pattern is valid
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], scriptSuffix)
	}
	slices.Sort(names)
	return names
}

func exampleText(name string) (string, error) {
	text, err := fs.ReadFile(scenarios.Examples(), strings.TrimSuffix(strings.ToLower(name), scriptSuffix)+scriptSuffix)
	if err != nil {
		return "", fmt.Errorf("there is no example %q; did you mean %q? ksim examples lists them", name, suggest.Nearest(name, exampleNames()))
	}
	return string(text), nil
}

func exampleSource(name string) (script.Source, error) {
	text, err := exampleText(name)
	return script.Source{Name: name, Load: func() (*steps.Script, error) { return steps.Parse(name, text) }}, err
}

func listExamples(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, name := range exampleNames() {
		text, err := exampleText(name)
		if err != nil {
			return err
		}
		lesson, _, _ := strings.Cut(text, "\n")
		fmt.Fprintf(table, "%s\t%s\n", name, strings.TrimSpace(strings.TrimPrefix(lesson, "#")))
	}
	return table.Flush()
}
