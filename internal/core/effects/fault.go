// Package effects holds the faults in force. What a fault does is declared with Define, in the package where it acts.
package effects

import (
	"slices"

	"github.com/ksim/ksim/faults"
)

// Fault is a fault that was applied. It goes on telling its hits after it has ended.
type Fault struct {
	// Spec is the fault without its name and duration.
	Spec faults.Fault
	Name string
	// Text is the step that made it.
	Text string

	hits  int
	ended bool
	onEnd []func()
}

// Hit notes that the fault has changed the course of events.
func (f *Fault) Hit() { f.hits++ }

// Hits counts the calls of Hit.
func (f *Fault) Hits() int { return f.hits }

// Ended reports whether the fault was removed, healed or is over.
func (f *Fault) Ended() bool { return f.ended }

// OnEnd has work done as the fault ends. The work must not look at the Set.
func (f *Fault) OnEnd(work func()) { f.onEnd = append(f.onEnd, work) }

// Set is the faults in force.
//
// Invariant: it changes only inside a call of Change, because resting timers count on it staying as it is.
type Set struct {
	// Change wakes all that rests, makes a change, and has everyone try again what was stuck.
	Change func(change func())
	// conditions are those of active that are not injected into requests, of which there may be thousands.
	active, conditions []*Fault
}

// Active returns the faults, oldest first. The caller must not modify or keep the list.
func (s *Set) Active() []*Fault { return s.active }

// Conditions is Active without the injected faults, which act only on the requests that they are aimed at.
func (s *Set) Conditions() []*Fault { return s.conditions }

// Add puts a checked fault in force.
func (s *Set) Add(f *Fault) {
	s.Change(func() {
		s.active = append(s.active, f)
		if _, injected := f.Spec.(faults.Inject); !injected {
			s.conditions = append(s.conditions, f)
		}
	})
}

// Remove ends one fault, if it has not ended.
func (s *Set) Remove(f *Fault) { s.End(func(other *Fault) bool { return other == f }) }

// End ends the faults for which over returns true. It may also narrow the Spec of one that stays.
func (s *Set) End(over func(*Fault) bool) {
	s.Change(func() {
		s.active = slices.DeleteFunc(s.active, func(f *Fault) bool {
			if f.ended = over(f); f.ended {
				for _, work := range f.onEnd {
					work()
				}
				f.onEnd = nil
			}
			return f.ended
		})
		s.conditions = slices.DeleteFunc(s.conditions, (*Fault).Ended)
	})
}
