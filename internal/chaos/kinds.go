package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/suggest"
)

// The verbs that undo faults.
const (
	Heal   = "heal"
	Start  = "start"
	Resume = "resume"
)

// kind is a step that can be drawn as a fault.
type kind struct {
	verb, repair string
	// step is the verb of its step, if that is not the kind's name.
	step    string
	crashes bool
	// ofController says that it strikes the controller, and no broker.
	ofController bool
	// ofClients says that spell needs the scene's Clients.
	ofClients bool
	targets   []Ranks // to draw from; repeats are weights
	variants  int
	// spell returns what follows the verb, or false if the step would fail. Nil lists the brokers.
	spell func(s *Scene, ids []int32, variant int) (string, bool)
}

var (
	anyTargets      = []Ranks{Leader, Leader, Leader, Leader, 2, 2, 4, 4, Leader | 2, Followers, Everyone}
	followerTargets = []Ranks{2, 4, Followers, Followers, Followers, Everyone}
	oneTarget       = []Ranks{Leader, Leader, 2, 4}
	delays          = []string{"100ms", "1s", "4s", "12s"}
	otherSides      = []string{"controller", "", "", "clients"} // "" is another broker
)

var kinds = []kind{
	{verb: "stall", repair: Heal, targets: followerTargets},
	{verb: "lag", repair: Heal, targets: followerTargets, variants: len(delays), spell: spellDelay},
	{verb: "isolate", repair: Heal, targets: anyTargets},
	{verb: "cut", repair: Heal, targets: oneTarget, variants: 3 * len(otherSides), spell: spellCut},
	{verb: "blackhole", repair: Heal, targets: anyTargets},
	{verb: "latency", repair: Heal, targets: oneTarget, variants: len(delays) * (1 + len(otherSides)),
		spell: spellLatency},
	{verb: "freeze-metadata", repair: Heal, targets: anyTargets},
	{verb: "disconnect", targets: anyTargets},
	{verb: "stop", repair: Start, targets: anyTargets},
	{verb: "kill", repair: Start, crashes: true, targets: anyTargets},
	{verb: "powerloss", repair: Start, crashes: true, targets: anyTargets},
	{verb: "wipe", repair: Start, crashes: true, targets: anyTargets},
	{verb: "fail-disk", repair: Start, crashes: true, targets: anyTargets}, // its repair is a kill
	{verb: "pause", repair: Resume, targets: anyTargets},
	{verb: "readdress", targets: oneTarget},
	{verb: "rolling-restart", targets: []Ranks{Everyone},
		spell: func(s *Scene, _ []int32, _ int) (string, bool) { return "", s.Calm() }},
	{verb: "inject", repair: Heal, targets: oneTarget, variants: len(injectEffects) * choices, spell: spellInject},
	{verb: "elect", targets: []Ranks{2, 4}, spell: spellElect},
	{verb: "reassign", targets: oneTarget, spell: spellReassign},
	{verb: "evict", ofClients: true, targets: oneTarget, variants: choices, spell: spellEvict},
	{verb: "rebalance", ofClients: true, targets: oneTarget, variants: choices, spell: spellRebalance},
	{verb: "move-coordinator", ofClients: true, targets: oneTarget, variants: choices, spell: spellMoveCoordinator},
	{verb: "move-txn-coordinator", step: "elect", ofClients: true, targets: oneTarget, variants: choices,
		spell: spellMoveTxnCoordinator},
	{verb: "kill-controller", step: "kill", repair: Start, ofController: true, targets: []Ranks{Everyone}},
	{verb: "pause-controller", step: "pause", repair: Resume, ofController: true, targets: []Ranks{Everyone}},
	{verb: "upgrade", targets: oneTarget, variants: choices, spell: spellUpgrade},
	{verb: "corrupt", targets: []Ranks{2, 4}, variants: corruptDepths, spell: spellCorrupt},
	{verb: "fill-disk", repair: Heal, crashes: true, targets: anyTargets},
	{verb: "slow-disk", repair: Heal, targets: anyTargets, variants: len(delays), spell: spellDelay},
	{verb: "skew", repair: Heal, targets: oneTarget, variants: len(skews), spell: spellSkew},
	{verb: "expire-locks", ofClients: true, targets: oneTarget, variants: choices, spell: spellExpireLocks},
	{verb: "move-share-coordinator", step: "elect", ofClients: true, targets: oneTarget, variants: choices,
		spell: spellMoveShareCoordinator},
}

// DefaultKinds returns faults that destroy no data.
func DefaultKinds() []string { return []string{"stall", "isolate", "kill", "stop", "pause"} }

// Kinds lists the steps that can be drawn as faults.
func Kinds() []string {
	verbs := make([]string, len(kinds))
	for i, k := range kinds {
		verbs[i] = k.verb
	}
	return verbs
}

// Names returns kinds as the words that a script has for them.
func Names[Kind ~string](kinds []Kind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return names
}

// StepOf returns the verb of a kind's step.
func StepOf(kind string) string { return cmp.Or(kindOf(kind).step, kind) }

func kindOf(verb string) *kind {
	for i := range kinds {
		if kinds[i].verb == verb {
			return &kinds[i]
		}
	}
	return nil
}

// CheckKinds returns the names as verbs, each once and in a fixed order, so that the order in which
// they were written changes no draw.
func CheckKinds(names []string) ([]string, error) {
	all := Kinds()
	var wanted []string
	for _, name := range names {
		verb := strings.ToLower(strings.TrimSpace(name))
		switch {
		case verb == "":
		case kindOf(verb) != nil:
			wanted = append(wanted, verb)
		case suggest.Nearest(verb, all) != "":
			return nil, fmt.Errorf("unknown fault %.100q%s", name, suggest.Hint(verb, all))
		default:
			return nil, fmt.Errorf("%.100q is not a step that can be drawn as a fault; choose from %s",
				name, strings.Join(all, ", "))
		}
	}
	if len(wanted) == 0 {
		return nil, errors.New("the list of faults is empty; choose from " + strings.Join(all, ", "))
	}
	return slices.DeleteFunc(all, func(verb string) bool { return !slices.Contains(wanted, verb) }), nil
}

func spellDelay(_ *Scene, ids []int32, variant int) (string, bool) {
	return words(ids, " ") + " " + delays[variant%len(delays)], true
}

func otherSide(s *Scene, id int32, variant int) string {
	others := slices.DeleteFunc(s.ranked(), func(other int32) bool { return other == id })
	if side := otherSides[variant%len(otherSides)]; side != "" || len(others) == 0 {
		return cmp.Or(side, "controller")
	}
	return words(others[(variant+1)%2%len(others):][:1], "")
}

func spellCut(s *Scene, ids []int32, variant int) (string, bool) {
	x, y := words(ids[:1], ""), otherSide(s, ids[0], variant)
	return []string{x + " " + y, x + " " + y + " oneway", y + " " + x + " oneway"}[variant/len(otherSides)%3], true
}

func spellLatency(s *Scene, ids []int32, variant int) (string, bool) {
	sides := words(ids[:1], "")
	if side := variant / len(delays); side > 0 {
		sides += " " + otherSide(s, ids[0], side-1)
	}
	return sides + " " + delays[variant%len(delays)], true
}

func spellElect(s *Scene, ids []int32, _ int) (string, bool) {
	return fmt.Sprintf("%s/%d broker=%d", s.Topic, s.Partition, ids[0]), ids[0] != s.Leader &&
		slices.Contains(s.ISR, ids[0])
}

// spellReassign moves a replica to a spare broker or, without one, makes it the least preferred.
func spellReassign(s *Scene, ids []int32, _ int) (string, bool) {
	if s.Reassigning || !slices.Contains(s.Replicas, ids[0]) {
		return "", false
	}
	replicas, next := slices.DeleteFunc(slices.Clone(s.Replicas), func(id int32) bool { return id == ids[0] }), ids[0]
	if i := slices.IndexFunc(s.Brokers, func(b Broker) bool {
		return b.State == Running &&
			!slices.Contains(s.Replicas, b.ID)
	}); i >= 0 {
		next = s.Brokers[i].ID
	}
	replicas = append(replicas, next)
	registered := !slices.ContainsFunc(replicas, func(id int32) bool { return s.State(id) == "" }) // not removed
	return fmt.Sprintf("%s/%d replicas=%s", s.Topic, s.Partition, words(replicas, ",")), registered &&
		!slices.Equal(replicas, s.Replicas)
}
