// Package workload is the applications that the steps produce, consume, commit and process set going, on top of the
// simulated clients.
package workload

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Workload is what one step such as `produce` has set going.
type Workload interface {
	fmt.Stringer
	// Result returns how it has fared so far.
	Result() *Outcome
	// End makes it finish in good order, which may take time, or at once as in a crash.
	End(crash bool)
}

// Destination is the cluster that workloads talk to, and whose time they wait in.
type Destination interface {
	simclient.Cluster
	SkipUntil(limit time.Duration, done func() bool) bool
}

// Set is the workloads of one cluster.
//
// Invariant: of all the workloads that were given one name, only the latest can still be running.
type Set struct {
	// Intents knows which transactions were meant to commit.
	Intents simclient.Intents

	cluster Destination
	// producers outlive their steps, as an application's do.
	producers map[simclient.ProducerSettings]*simclient.Producer
	// numbered counts the records that got a number for their value.
	numbered int
	// sharers counts the members of share groups, which make their own ids.
	sharers int

	last       Workload
	named      map[string]Workload
	background []Workload
	// lastReading and readingOf are the latest consumer, and that of each group.
	lastReading *Reading
	readingOf   map[string]*Reading
}

// NewSet returns an empty set.
func NewSet(cluster Destination) *Set {
	return &Set{
		cluster: cluster, producers: map[simclient.ProducerSettings]*simclient.Producer{},
		named: map[string]Workload{}, readingOf: map[string]*Reading{},
	}
}

// codec is that of the destination, if it is a cluster of ksim's.
func (all *Set) codec() serde.Codec {
	if c, own := all.cluster.(*core.Cluster); own {
		return c.Codec()
	}
	return serde.None{}
}

// Manner is what all workloads can be told.
type Manner struct {
	Name       string
	Background bool
	// Lasts is 0 for a workload that is not ended by the clock.
	Lasts time.Duration
}

// Add calls start, unless the name is taken, and keeps the workload that it returns.
func (all *Set) Add(m Manner, start func(*Set) (Workload, error)) (Workload, error) {
	if other := all.named[m.Name]; other != nil && !isDone(other) {
		return nil, fmt.Errorf("a workload with name=%s is still running; `end %[1]s` ends it", grammar.Shorten(m.Name))
	}
	w, err := start(all)
	if err != nil {
		return nil, err
	}
	if all.last = w; m.Name != "" {
		all.named[m.Name] = w
	}
	if m.Lasts > 0 {
		all.cluster.Queue().After(nil, m.Lasts, func() { w.End(false) })
	}
	if m.Background {
		all.background = append(slices.DeleteFunc(all.background, isDone), w)
	}
	return w, nil
}

// Find returns a workload by name, or the last one for an empty name.
func (all *Set) Find(name string) (Workload, error) {
	switch {
	case name == "" && all.last == nil:
		return nil, errors.New("no workload, such as produce or consume, has run yet")
	case name == "":
		return all.last, nil
	case all.named[name] == nil:
		return nil, fmt.Errorf("no workload has name=%s", grammar.Shorten(name))
	}
	return all.named[name], nil
}

// InBackground lists the workloads that still run there.
func (all *Set) InBackground() []Workload {
	return slices.DeleteFunc(slices.Clone(all.background), isDone)
}

// Finish skips time until a workload is done, which makes it the last one. If it takes longer than limit, or is
// interrupted, the workload crashes and Finish returns false.
func (all *Set) Finish(w Workload, limit time.Duration, interrupted func() bool) bool {
	if !all.cluster.SkipUntil(limit, func() bool { return isDone(w) || interrupted() }) || !isDone(w) {
		w.End(true)
		return false
	}
	all.last = w
	return true
}

func isDone(w Workload) bool { return w.Result().Done }
