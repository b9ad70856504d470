package explore

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/chaos"
)

// Fault is a fault, or the repair of one, for [Machine.Apply]. It names brokers by their role, such
// as the leader, so it keeps its meaning when rapid drops the faults before it.
type Fault struct {
	move chaos.Move
	// Then is how much cluster time is skipped after it.
	Then time.Duration
}

func (f Fault) String() string { return fmt.Sprintf("%v, then %v", f.move, f.Then) }

// GoString makes rapid's log of draws readable.
func (f Fault) GoString() string { return f.String() }

// dice lets rapid draw, and thereby shrink, the choices of package chaos.
type dice struct{ t *rapid.T }

func (d dice) IntN(n int) int { return rapid.IntRange(0, n-1).Draw(d.t, "choice") }

// The longer waits outlast a broker's session and the lag window.
var waits = rapid.SampledFrom([]time.Duration{0, time.Second, 10 * time.Second, 16 * time.Second})

// Faults generates faults. The kinds are by default stall, isolate, kill, stop and pause.
func Faults(kinds ...faults.ChaosKind) *rapid.Generator[Fault] {
	return generator(chaos.Fault, chaos.Names(kinds))
}

// Schedules generates up to 12 faults of the kinds, and repairs of them, to be applied in order.
func Schedules(kinds ...faults.ChaosKind) *rapid.Generator[[]Fault] {
	return rapid.SliceOfN(rapid.OneOf(Faults(kinds...), generator(chaos.Repair, chaos.Names(kinds))), 0, 12)
}

func generator(draw func(chaos.Dice, []string) chaos.Move, kinds []string) *rapid.Generator[Fault] {
	if len(kinds) == 0 {
		kinds = chaos.DefaultKinds()
	}
	kinds, err := chaos.CheckKinds(kinds)
	if i := slices.IndexFunc(kinds, chaos.NeedsClients); i >= 0 {
		err = fmt.Errorf("%s cannot be generated, as a machine knows only its partition; make it an action of your own",
			kinds[i])
	}
	return rapid.Custom(func(t *rapid.T) Fault {
		if err != nil {
			t.Fatalf("ksim: %v", err)
		}
		return Fault{draw(dice{t}, kinds), waits.Draw(t, "then")}
	})
}
