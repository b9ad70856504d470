package steps

import (
	"math"
	"strconv"

	"github.com/ksim/ksim/internal/steps/grammar"
)

// Args hands a step's arguments to its parser. The files of this package add readers for what their steps mean,
// such as brokers or a producer's settings.
type Args struct{ grammar.Args }

func newArgs(tokens []grammar.Token) *Args { return &Args{*grammar.NewArgs(tokens)} }

// randomSeed takes the option seed=S, with the range that a seed has in Go and in ksim explore.
func (a *Args) randomSeed() uint64 {
	value := a.Text("seed", "0")
	seed, err := strconv.ParseUint(value, 10, 64)
	if err != nil {
		a.Failf("seed must be a whole number from 0 to %d, not %q", uint64(math.MaxUint64), grammar.Shorten(value))
	}
	return seed
}
