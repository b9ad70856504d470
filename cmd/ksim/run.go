package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/script"
)

func init() { commands = append(commands, runCommand) }

func runCommand() *cobra.Command {
	var examples []string
	var junitFile string
	var asJSON bool
	command := &cobra.Command{
		Use:   "run [flags] SCRIPT...",
		Short: "Run scripts, each on a fresh cluster",
		Long: `Run scripts, each on a fresh cluster. A folder stands for the .ksim files in it.
The exit status is 0 if all pass, 1 if an expectation failed, and 2 if a script is wrong.
ksim ctl --help lists the steps.`,
		Example: `  ksim run --example acks-1
  ksim run --junit report.xml failover.ksim tests/`,
		RunE: func(command *cobra.Command, paths []string) error {
			if filepath.Ext(junitFile) == scriptSuffix { // as in --junit *.ksim
				return fmt.Errorf("--junit would overwrite the script %s; give it the name of a report, such as report.xml", junitFile)
			}
			sources, err := sourcesOf(examples, paths)
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			if asJSON {
				out = io.Discard
			}
			var results []script.Result
			for _, source := range sources {
				results = append(results, script.Run(command.Context(), source, out))
				fmt.Fprintln(out, results[len(results)-1])
				if command.Context().Err() != nil {
					break
				}
			}
			return report(command.OutOrStdout(), results, junitFile, asJSON)
		},
	}
	command.Flags().StringSliceVar(&examples, "example", nil, "run the shipped script of that `NAME`; ksim examples lists them")
	command.Flags().StringVar(&junitFile, "junit", "", "also write the results to `FILE` as JUnit XML")
	command.Flags().BoolVar(&asJSON, "json", false, "print the results as JSON")
	return command
}

func sourcesOf(examples, paths []string) (sources []script.Source, err error) {
	for _, name := range examples {
		source, err := exampleSource(name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			sources = append(sources, script.File(path))
			continue
		}
		names, _ := fs.Glob(os.DirFS(path), "*"+scriptSuffix) // the pattern is valid
		if len(names) == 0 {
			return nil, fmt.Errorf("the folder %s has no %s file", path, scriptSuffix)
		}
		for _, name := range names {
			sources = append(sources, script.File(filepath.Join(path, name)))
		}
	}
	if len(sources) == 0 {
		return nil, errors.New("no script is given; name a file, or one of `ksim examples` with --example")
	}
	return sources, nil
}

func report(out io.Writer, results []script.Result, junitFile string, asJSON bool) (err error) {
	counts := map[script.Verdict]int{}
	for _, r := range results {
		counts[r.Verdict]++
	}
	passed, failed, invalid := counts[script.Passed], counts[script.Failed], counts[script.Invalid]
	if asJSON {
		err = json.NewEncoder(out).Encode(map[string]any{"passed": passed, "failed": failed, "invalid": invalid, "scripts": results})
	} else if len(results) > 1 {
		fmt.Fprintf(out, "%d passed, %d failed, %d invalid\n", passed, failed, invalid)
	}
	if junitFile != "" {
		err = errors.Join(err, writeJUnit(junitFile, results))
	}
	switch {
	case err != nil || invalid > 0:
		return &exitError{exitUsage, err}
	case failed > 0:
		return &exitError{exitFailed, nil}
	}
	return nil
}

func writeJUnit(path string, results []script.Result) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return errors.Join(script.WriteJUnit(file, results), file.Close())
}
