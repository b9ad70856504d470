// Package testseed makes property tests repeatable.
package testseed

import (
	"flag"
	"strconv"
)

// Fix gives rapid a fixed seed and keeps it from writing files. Call it from TestMain. Flags on the
// command line still win: -rapid.seed=0 picks a random seed.
func Fix() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true",
		"rapid.checks": strconv.Itoa(Repeats(100))} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
