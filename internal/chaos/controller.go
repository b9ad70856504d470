package chaos

import (
	"slices"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/release"
)

// atController are the steps that fail while the controller is down or paused.
var atController = []string{"elect", "reassign", "readdress", "move-coordinator"}

func (s *Scene) controllerRuns() bool { return s.State(faults.Controller) == Running }

// servers are the brokers and the controller.
func (s *Scene) servers() []int32 { return append(s.ranked(), faults.Controller) }

func aimAtController(k *kind, s *Scene) (string, []int32) {
	if state := s.State(faults.Controller); state == Down || state == Paused && k.repair == Resume {
		return "", nil
	}
	return k.step + " controller", []int32{faults.Controller}
}

// spellUpgrade takes a broker to another release that the features allow. If there is none, it restarts as its own.
func spellUpgrade(s *Scene, ids []int32, variant int) (string, bool) {
	own := s.Brokers[slices.IndexFunc(s.Brokers, func(b Broker) bool { return b.ID == ids[0] })].Release
	others := slices.DeleteFunc(release.Names(), func(name string) bool {
		return name == own || s.Features == nil || release.Named(name).CheckLevels(s.Features) != nil
	})
	if len(others) == 0 {
		others = append(others, release.Named(own).Name)
	}
	return words(ids[:1], "") + " " + others[variant%len(others)], s.Calm()
}
