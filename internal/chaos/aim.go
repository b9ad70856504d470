package chaos

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/release"
)

// States of a broker, as the cluster's views spell them.
const (
	Running = "running"
	Paused  = "paused"
	Down    = "down"
)

// Broker is what aiming needs to know of one.
type Broker struct {
	ID         int32
	State      string
	DiskFailed bool
	Release    string
}

// Scene is a cluster at the moment when a move is aimed, seen from one partition.
type Scene struct {
	Brokers []Broker
	// Controller is its state, or empty for one that runs.
	Controller string
	Features   release.Levels
	// Faulty says that a fault is in force which `heal` would end.
	Faulty bool

	// Topic is empty if there is none. Brokers then rank in the order of Brokers.
	Topic         string
	Partition     int
	Leader        int32
	Replicas, ISR []int32
	Reassigning   bool

	// Clients may be nil, unless a kind NeedsClients.
	Clients Clients
	Logs    Logs
}

// Calm reports whether nothing is wrong.
func (s *Scene) Calm() bool {
	return !s.Faulty && s.controllerRuns() &&
		!slices.ContainsFunc(s.Brokers, func(b Broker) bool { return b.State != Running || b.DiskFailed })
}

// State returns the state of a broker or the controller, or "" if there is no such broker.
func (s *Scene) State(id int32) string {
	if id == faults.Controller {
		return cmp.Or(s.Controller, Running)
	}
	for _, b := range s.Brokers {
		if b.ID == id {
			return b.State
		}
	}
	return ""
}

func (s *Scene) ranked() []int32 {
	ids := make([]int32, 0, len(s.Brokers)+1) // servers adds one
	add := func(id int32) {
		if !slices.Contains(ids, id) && s.State(id) != "" {
			ids = append(ids, id)
		}
	}
	add(s.Leader)
	for _, id := range s.Replicas {
		if slices.Contains(s.ISR, id) {
			add(id)
		}
	}
	for _, id := range s.Replicas {
		add(id)
	}
	for _, b := range s.Brokers {
		add(b.ID)
	}
	return ids
}

// brokers returns the targets in order of rank. In a small cluster, the last rank stands in for
// those that it lacks; in a large one, the last bit stands for all the rest.
func (s *Scene) brokers(targets Ranks) []int32 {
	ranked := s.ranked()
	last, ids := ranked[len(ranked)-1], ranked[:0]
	for rank, id := range ranked {
		if targets&(1<<min(rank, 7)) != 0 {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		ids = append(ids, last)
	}
	return ids
}

// NoLimit as MaxCrashed lets every broker crash.
const NoLimit = -1

// Aimer turns the moves of one run into steps.
type Aimer struct {
	// MaxCrashed limits how many distinct brokers are killed, powered off or wiped.
	MaxCrashed int
	crashed    []int32
}

// Aim returns the step for a move, and the brokers that it hits. The step is "" if it would do
// nothing or fail.
func (a *Aimer) Aim(m Move, s *Scene) (step string, ids []int32) {
	k := kindOf(m.Verb)
	switch {
	case k == nil:
		return aimRepair(m, s)
	case k.ofController:
		return aimAtController(k, s)
	case !s.controllerRuns() && slices.Contains(atController, StepOf(m.Verb)):
		return "", nil
	}
	ids = s.brokers(m.Targets)
	if k.crashes {
		ids = a.allowed(ids)
	}
	if k.repair != Heal && !k.ofClients {
		// A paused broker would notice its failed disk only on resuming, when the repairs are chosen already.
		losesDisk, needsToRun := m.Verb == "powerloss" || m.Verb == "wipe", m.Verb == "pause" || m.Verb == "fail-disk"
		ids = slices.DeleteFunc(ids, func(id int32) bool {
			return s.State(id) == Down && !losesDisk || s.State(id) == Paused && needsToRun
		})
	}
	if len(ids) == 0 {
		return "", nil
	}
	if m.Verb != "stop" { // stop takes brokers one after another, so their order matters
		slices.Sort(ids)
	}
	arguments, ok := words(ids, " "), true
	if k.spell != nil {
		arguments, ok = k.spell(s, ids, m.Variant)
	}
	if !ok {
		return "", nil
	}
	if m.For > 0 && k.repair == Heal {
		arguments += " for=" + m.For.String()
	}
	return strings.TrimSpace(StepOf(m.Verb) + " " + arguments), ids
}

// allowed returns the brokers that may crash. If the limit spares all, it is one that crashed before.
func (a *Aimer) allowed(ids []int32) []int32 {
	if a.MaxCrashed == NoLimit {
		return ids
	}
	ids = slices.DeleteFunc(ids, func(id int32) bool {
		if !slices.Contains(a.crashed, id) && len(a.crashed) < a.MaxCrashed {
			a.crashed = append(a.crashed, id)
		}
		return !slices.Contains(a.crashed, id)
	})
	if len(ids) == 0 && len(a.crashed) > 0 {
		return append(ids, a.crashed[0])
	}
	return ids
}

func aimRepair(m Move, s *Scene) (string, []int32) {
	var ids []int32
	switch {
	case m.Verb == Start || m.Verb == Resume:
		state := Down
		if m.Verb == Resume {
			state = Paused
		}
		unfit := func(id int32) bool { return s.State(id) != state }
		if m.Targets != Everyone {
			ids = slices.DeleteFunc(s.brokers(m.Targets), unfit)
		}
		if len(ids) == 0 {
			ids = slices.DeleteFunc(s.servers(), unfit)
		}
	case !s.Faulty:
		return "", nil
	case m.Verb == Heal:
		return Heal, nil
	default:
		ids = s.brokers(m.Targets)
	}
	if len(ids) == 0 {
		return "", nil
	}
	slices.Sort(ids)
	return m.Verb + " " + words(ids, " "), ids
}

// Revival returns the steps with which Start or Resume brings back those of some brokers that need
// it.
func (s *Scene) Revival(repair string, brokers []int32) (steps []string) {
	add := func(verb string, needs func(Broker) bool) {
		var ids []int32
		consider := func(b Broker) {
			if needs(b) && slices.Contains(brokers, b.ID) {
				ids = append(ids, b.ID)
			}
		}
		for _, b := range s.Brokers {
			consider(b)
		}
		consider(Broker{ID: faults.Controller, State: s.Controller})
		if len(ids) > 0 {
			steps = append(steps, verb+" "+words(ids, " "))
		}
	}
	switch repair {
	case Resume:
		add(Resume, func(b Broker) bool { return b.State == Paused })
	case Start:
		add("kill", func(b Broker) bool { return b.DiskFailed }) // only a restart brings a disk back
		add(Start, func(b Broker) bool { return b.State == Down || b.DiskFailed })
	}
	return steps
}

// Recovery returns the steps that undo all that is wrong. The cluster then needs time to settle.
func (s *Scene) Recovery() (steps []string) {
	if s.Faulty {
		steps = append(steps, Heal)
	}
	all := s.servers()
	return slices.Concat(steps, s.Revival(Resume, all), s.Revival(Start, all))
}

func words(ids []int32, separator string) string {
	var text []byte
	for i, id := range ids {
		if i > 0 {
			text = append(text, separator...)
		}
		if id == faults.Controller {
			text = append(text, "controller"...)
		} else {
			text = strconv.AppendInt(text, int64(id), 10)
		}
	}
	return string(text)
}
