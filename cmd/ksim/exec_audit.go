package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/suggest"
)

func findingNames() (names []string) {
	for _, kind := range audit.Kinds() {
		names = append(names, string(kind))
	}
	return names
}

// findingKinds reads the value of --fail-on.
func findingKinds(words []string) (kinds []audit.Kind, err error) {
	names := findingNames()
	for _, word := range words {
		name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_")
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--fail-on: unknown finding %q, which is none of %s%s",
				word, strings.Join(names, ", "), suggest.Hint(name, names))
		}
		kinds = append(kinds, audit.Kind(name))
	}
	return kinds, nil
}

// judge is the host of a cluster under --fail-on. It passes a verdict before a step clears the audit.
type judge struct {
	steps.Host
	kinds []audit.Kind

	// These are used only inside Do. prepared is the traffic of the start-up scripts, which is not the command's.
	prepared int
	used     bool
	verdicts []error
	// done counts the steps that have cleared the audit, by verb.
	done map[string]int
}

// Reset implements steps.Host.
func (j *judge) Reset(prepare func() error) error {
	if err := j.closeAccount("reset"); err != nil {
		return err
	}
	return j.Host.Reset(func() error { return cmp.Or(prepare(), j.openAccount()) })
}

// Clear implements steps.Judging.
func (j *judge) Clear(clearAll func() error) error {
	if err := j.closeAccount("clear"); err != nil {
		return err
	}
	return cmp.Or(clearAll(), j.openAccount())
}

func (j *judge) openAccount() error {
	return j.Do(func(c *core.Cluster) error { j.prepared = c.Traffic(); return nil })
}

// closeAccount settles first, since a record on a dead leader is not lost until another is elected.
func (j *judge) closeAccount(before string) error {
	if len(j.kinds) == 0 {
		return nil
	}
	j.TakeIn()
	return j.Do(func(c *core.Cluster) error {
		_ = c.Settle() // a background workload keeps it from ever settling, but its elections are over by then
		j.used = j.used || c.Traffic() > j.prepared
		when := ""
		if before != "" {
			j.done[before]++
			when = fmt.Sprintf("before %s %d, ", before, j.done[before])
		}
		if err := c.Audit().Err(j.kinds...); err != nil {
			j.verdicts = append(j.verdicts, fmt.Errorf("--fail-on: %s%w", when, err))
		}
		return nil
	})
}

func (j *judge) verdict() error {
	if err := j.closeAccount(""); err != nil || len(j.kinds) == 0 {
		return err
	}
	return j.Do(func(*core.Cluster) error {
		if !j.used && len(j.verdicts) == 0 {
			return errors.New("--fail-on has nothing to judge: no client had a record acknowledged or read one; does the command connect to $KAFKA_BOOTSTRAP_SERVERS?")
		}
		return errors.Join(j.verdicts...)
	})
}
