// Package chaos draws faults at random and spells them as steps. The step `chaos`, the search and
// the rapid generators all draw here.
package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Dice is a source of chance. Where it can shrink, smaller numbers give simpler moves.
type Dice interface{ IntN(n int) int }

// Pick draws one of the choices.
func Pick[T any](dice Dice, choices ...T) T { return choices[dice.IntN(len(choices))] }

// Ranks is a set of brokers by their standing in a partition. Bit 0 is the leader; then come the
// followers in sync, the other replicas, and the other brokers. Unlike an id, a rank keeps its
// meaning when an earlier move is left out, which is what lets a schedule shrink.
type Ranks uint8

// Sets of ranks.
const (
	Leader    Ranks = 1
	Everyone  Ranks = 0xff
	Followers       = Everyone &^ Leader
)

func (r Ranks) String() string {
	switch r {
	case Everyone:
		return "all"
	case Followers:
		return "followers"
	}
	var names []string
	for rank := range 8 {
		switch {
		case r&(1<<rank) == 0:
		case rank == 0:
			names = append(names, "leader")
		default:
			names = append(names, "follower#"+strconv.Itoa(rank))
		}
	}
	return strings.Join(names, ",")
}

// Move is a fault or a repair that has not been aimed at broker ids yet.
type Move struct {
	Verb    string
	Targets Ranks
	// Partition chooses the partition whose ranks are meant, modulo their number.
	Partition int
	// Variant chooses among the forms of the verb, modulo their number.
	Variant int
	// For ends a fault that can take for=. Zero leaves it in force.
	For time.Duration
}

func (m Move) String() string {
	text := fmt.Sprintf("%s %v", m.Verb, m.Targets)
	if m.Variant != 0 {
		text += fmt.Sprintf(" variant=%d", m.Variant)
	}
	if m.For != 0 {
		text += fmt.Sprintf(" for=%v", m.For)
	}
	return text
}

// IsFault tells a fault from a repair.
func (m Move) IsFault() bool { return kindOf(m.Verb) != nil }

// Repair returns the verb that undoes the fault, or "" if it leaves nothing to undo.
func (m Move) Repair() string { return kindOf(m.Verb).repair }

const partitionChoices = 1 << 10

// Fault draws a fault of one of the kinds, which CheckKinds has accepted.
func Fault(dice Dice, kinds []string) Move {
	k := kindOf(Pick(dice, kinds...))
	m := Move{Verb: k.verb, Targets: Pick(dice, k.targets...), Partition: dice.IntN(partitionChoices)}
	if k.variants > 1 {
		m.Variant = dice.IntN(k.variants)
	}
	return m
}

// Repair draws a move that undoes faults of one of the kinds.
func Repair(dice Dice, kinds []string) Move {
	m := Move{Verb: kindOf(Pick(dice, kinds...)).repair, Targets: Pick(dice, Everyone, Everyone, 1, 2, 4)}
	if m.Verb == "" || m.Verb == Heal {
		m.Verb = Heal
		if m.Targets != Everyone && (slices.Contains(kinds, "stall") || slices.Contains(kinds, "lag")) {
			m.Verb = "unstall"
		}
	}
	return m
}
