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
	var asJSON bool
	command := &cobra.Command{
		Use:   "examples [NAME]",
		Short: "List the shipped scripts, or print one",
		Example: `  ksim examples
  ksim examples acks-1 > mine.ksim
  ksim examples --json`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return exampleNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listExamples(command.OutOrStdout(), asJSON)
			}
			e, err := exampleNamed(args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(command.OutOrStdout(), e)
			}
			_, err = io.WriteString(command.OutOrStdout(), e.Script)
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print each script with its name and lesson as JSON")
	return command
}

// example is a shipped script, whose first line says what it teaches.
type example struct {
	Name   string `json:"name"`
	Lesson string `json:"lesson"`
	Script string `json:"script"`
}

func exampleNames() []string {
	names, _ := fs.Glob(scenarios.Examples(), "*") // the pattern is valid
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], scriptSuffix)
	}
	slices.Sort(names)
	return names
}

func exampleNamed(name string) (example, error) {
	base := strings.TrimSuffix(strings.ToLower(name), scriptSuffix)
	text, err := fs.ReadFile(scenarios.Examples(), base+scriptSuffix)
	if err != nil {
		return example{}, fmt.Errorf("there is no example %q among those that ksim examples lists%s",
			name, suggest.Hint(name, exampleNames()))
	}
	lesson, _, _ := strings.Cut(string(text), "\n")
	return example{base, strings.TrimSpace(strings.TrimPrefix(lesson, "#")), string(text)}, nil
}

func exampleSource(name string) (script.Source, error) {
	e, err := exampleNamed(name)
	return script.Source{Name: name, Load: func() (*steps.Script, error) { return steps.Parse(name, e.Script) }}, err
}

func listExamples(out io.Writer, asJSON bool) error {
	var all []example
	for _, name := range exampleNames() {
		e, err := exampleNamed(name)
		if err != nil {
			return err
		}
		all = append(all, e)
	}
	if asJSON {
		return printJSON(out, all)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, e := range all {
		fmt.Fprintf(table, "%s\t%s\n", e.Name, e.Lesson)
	}
	return table.Flush()
}
