package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/standalone"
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
			return nil, fmt.Errorf("--fail-on: unknown finding %q; did you mean %q? The kinds are %s", word, suggest.Nearest(name, names), strings.Join(names, ", "))
		}
		kinds = append(kinds, audit.Kind(name))
	}
	return kinds, nil
}

// judge settles first, since a record on a dead leader is not lost until another is elected.
func judge(cluster *standalone.Cluster, failOn []audit.Kind) error {
	return cluster.Do(func(c *core.Cluster) error {
		if len(failOn) == 0 {
			return nil
		}
		_ = c.Settle() // a background workload keeps it from ever settling, but its elections are over by then
		report := c.Audit()
		if slices.ContainsFunc(failOn, func(kind audit.Kind) bool { return report.Count(kind) > 0 }) {
			return fmt.Errorf("the audit has findings that --fail-on names: %v", report)
		}
		return nil
	})
}
