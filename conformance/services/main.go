//go:build clients

// Services measures ksim check on the services in this folder. README.md has its use.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ksim/ksim/conformance/internal/serve"
)

var (
	pattern = flag.String("run", "",
		"take only the cases whose SERVICE/MISTAKE matches this `regexp`; a correct one is SERVICE/none")
	list    = flag.Bool("list", false, "print the command of each case, and run none")
	replays = flag.Int("replays", 10, "how often to replay each find")
	sweeps  = flag.Int("sweeps", 20, "how often to check each correct service")
	busy    = flag.Bool("busy", false, "keep every core busy meanwhile")
	binary  = flag.String("ksim", "", "measure the ksim at this `path`, in place of one built from the checkout")
	budget  = flag.Duration("budget", 0, "the --budget of ksim check, in place of its default")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	cases, err := chosenCases()
	if err != nil {
		return err
	}
	if *list {
		return printCommands(cases)
	}
	if _, err := os.Stat("bin"); err != nil {
		return fmt.Errorf("run this in conformance/services, after its install.sh: %w", err)
	}
	if err := os.MkdirAll(outFolder, 0o755); err != nil {
		return err
	}
	out, err := filepath.Abs(outFolder) // the build runs in another folder
	if err != nil {
		return err
	}
	ksim := serve.Binary(*binary)
	if ksim == "" {
		if ksim, err = serve.Build(out); err != nil {
			return err
		}
	}
	if *busy {
		occupyCores()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	rows := map[string]*benchmark{}
	for _, c := range cases {
		b := cmp.Or(rows[c.row()], &benchmark{ksim: string(ksim)})
		rows[c.row()] = b
		measure := b.find
		if c.mistake == noMistake {
			measure = b.sweep
		}
		result, err := measure(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
		fmt.Printf("%-32s %s%s\n", c, result, loadAverage())
	}
	var wrong []string
	fmt.Print("\n", tableHead)
	for _, name := range []string{inGo, inScripts, inJava} {
		if b := rows[name]; b != nil {
			fmt.Println(b.tableRow(name))
			wrong = append(wrong, b.wrong...)
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("ksim fell short on %s; its reports are in %s", strings.Join(wrong, ", "), outFolder)
	}
	return nil
}

func chosenCases() ([]testCase, error) {
	if flag.NArg() > 0 || *sweeps < 1 || *replays < 0 {
		return nil, errors.New("choose cases with -run, and give at least 1 for -sweeps and 0 for -replays")
	}
	chosen, err := regexp.Compile(*pattern)
	if err != nil {
		return nil, err
	}
	cases := slices.DeleteFunc(allCases(), func(c testCase) bool { return !chosen.MatchString(c.String()) })
	if len(cases) == 0 {
		return nil, fmt.Errorf("no case matches %q; -list names them", *pattern)
	}
	return cases, nil
}

func printCommands(cases []testCase) error {
	for _, c := range cases {
		fmt.Printf("# %s\nksim", c)
		for _, word := range c.checkArguments() {
			quoted, err := syntax.Quote(word, syntax.LangPOSIX)
			if err != nil {
				return err
			}
			fmt.Print(" ", quoted)
		}
		fmt.Println()
	}
	return nil
}

// loadAverage is that of the last minute, where the system tells it.
func loadAverage() string {
	text, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return ""
	}
	load, _, _ := strings.Cut(string(text), " ")
	return " (load " + load + ")"
}

// occupyCores spins until the program ends.
func occupyCores() {
	for range runtime.NumCPU() {
		go func() {
			for { //nolint:staticcheck // the spinning is the purpose
			}
		}()
	}
}
