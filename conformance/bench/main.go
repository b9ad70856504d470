//go:build bench && linux

// Bench measures ksim beside kfake, librdkafka's mock cluster, real Kafka and a bare socket, and prints
// Markdown. README.md gives the method.
//
//	go -C conformance run -tags bench ./bench [-rows produce,fetch] [-targets ksim,kfake] [-profile DIR]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// smokeShrink divides the work of a smoke run.
const smokeShrink = 50

type options struct {
	rows       []*row
	targets    []string
	rounds     int
	duration   time.Duration
	shrink     int
	profileDir string
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	if job, ok := os.LookupEnv(jobVariable); ok {
		return work(job)
	}
	o, err := parseFlags()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s := &session{options: o, results: map[*row]samples{}, began: time.Now(), load: loadAverage()}
	err = s.measure(ctx)
	s.report(os.Stdout) // what was measured before an error is still worth having
	return err
}

func parseFlags() (options, error) {
	o := options{shrink: 1}
	rowList := flag.String("rows", "all", "the rows to measure: all, data, goals, growth, or any of "+
		strings.Join(rowNames(allRows), ","))
	targetList := flag.String("targets", strings.Join(allTargets, ","),
		"the targets; librdkafka needs a C compiler, and kafka Java and Maven")
	flag.IntVar(&o.rounds, "rounds", 5, "how many samples each target gives of each row; slow rows take fewer")
	flag.DurationVar(&o.duration, "duration", 500*time.Millisecond, "how long a sample repeats its fixed work")
	flag.StringVar(&o.profileDir, "profile", "",
		"write ksim's CPU and memory profiles, from an extra sample of each row, to this `folder`")
	smoke := flag.Bool("smoke", false,
		"only check that the rows run: one round of little work, on the targets that need only Go")
	flag.Parse()
	if flag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; choose rows with -rows", flag.Arg(0))
	}
	if o.rounds < 1 || o.duration < 0 {
		return o, errors.New("-rounds must be at least 1, and -duration cannot be negative")
	}
	o.targets = strings.Split(*targetList, ",")
	if *smoke {
		o.shrink = smokeShrink
		o.rounds, o.duration = unlessGiven("rounds", o.rounds, 1), unlessGiven("duration", o.duration, 0)
		o.targets = unlessGiven("targets", o.targets, []string{ksim, ksimInMemory, kfakeName, socket})
	}
	for _, name := range o.targets {
		if !slices.Contains(allTargets, name) {
			return o, fmt.Errorf("no target %q; there are %s", name, strings.Join(allTargets, ", "))
		}
	}
	var err error
	o.rows, err = chooseRows(strings.Split(*rowList, ","))
	return o, err
}

// unlessGiven returns a flag's value if the command line has it, and otherwise the fallback.
func unlessGiven[T any](name string, value, fallback T) T {
	flag.Visit(func(f *flag.Flag) {
		if f.Name == name {
			fallback = value
		}
	})
	return fallback
}

func chooseRows(names []string) (chosen []*row, err error) {
	sets := map[string][]*row{"all": allRows, "data": dataRows, "goals": goalRows, "growth": growthRows}
	for _, r := range allRows {
		sets[r.name] = []*row{r}
	}
	for _, name := range names {
		if sets[name] == nil {
			return nil, fmt.Errorf("no row %q; there are all, data, goals, growth, %s",
				name, strings.Join(rowNames(allRows), ", "))
		}
		for _, r := range sets[name] {
			if !slices.Contains(chosen, r) {
				chosen = append(chosen, r)
			}
		}
	}
	return chosen, nil
}

func rowNames(rows []*row) (names []string) {
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}
