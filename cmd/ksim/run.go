package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/timeline"
)

func init() { commands = append(commands, runCommand) }

func runCommand() *cobra.Command {
	var examples []string
	var junitFile string
	var html htmlFlag
	var asJSON bool
	command := &cobra.Command{
		Use:   "run [flags] SCRIPT...",
		Short: "Run scripts, each on a fresh cluster",
		Long: `Run scripts, each on a fresh cluster. A folder stands for the .ksim files in it.
The exit status is 0 if all pass, 1 if an expectation failed, and 2 if a script is wrong.
ksim ctl --help lists the steps.`,
		Example: `  ksim run --example acks-1 --html lost.html
  ksim run --junit report.xml failover.ksim tests/`,
		RunE: func(command *cobra.Command, paths []string) error {
			sources, err := sourcesOf(examples, paths)
			if err = cmp.Or(prepareJUnit(junitFile), html.check(), err); err != nil {
				return err
			}
			out := coloured(command.OutOrStdout())
			if asJSON {
				out = io.Discard
			}
			results, timelines := runAll(command.Context(), sources, html != "", out)
			verdict := report(command.OutOrStdout(), results, junitFile, asJSON)
			return cmp.Or(html.write(command, timelines...), verdict)
		},
	}
	command.Flags().StringSliceVar(&examples, "example", nil,
		"run the shipped script of that `NAME`; ksim examples lists them")
	command.Flags().StringVar(&junitFile, "junit", "", "also write the results to `FILE` as JUnit XML")
	command.Flags().BoolVar(&asJSON, "json", false, "print the results as JSON")
	html.add(command, "each script")
	return command
}

func runAll(ctx context.Context, sources []script.Source, withTimelines bool,
	out io.Writer) (results []script.Result, timelines []*timeline.Snapshot) {
	for _, source := range sources {
		source.Timeline = withTimelines
		result := script.Run(ctx, source, out)
		fmt.Fprintln(out, result)
		if results = append(results, result); result.Timeline != nil {
			timelines = append(timelines, result.Timeline)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return results, timelines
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
		err = json.NewEncoder(out).Encode(map[string]any{"passed": passed, "failed": failed, "invalid": invalid,
			"scripts": results})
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

// prepareJUnit creates the report's folder, which CI systems name and seldom create.
func prepareJUnit(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("--junit cannot be written: %w", err)
	}
	return checkReport("junit", path)
}

func writeJUnit(path string, results []script.Result) error {
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return errors.Join(script.WriteJUnit(file, results), file.Close())
}
