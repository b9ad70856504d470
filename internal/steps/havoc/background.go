package havoc

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// DefaultName is that of a run which was given none.
const DefaultName = "chaos"

// Background holds the latest run of each name in the background of one cluster.
type Background struct{ runs []named }

type named struct {
	name string
	*Run
}

// Start sets a run going, unless one of its name still is.
func (b *Background) Start(c *core.Cluster, name string, r *Run) error {
	if other, _ := b.Find(name); other != nil && !other.Over() {
		return fmt.Errorf("chaos with name=%s is still running; `end %[1]s` ends it", grammar.Shorten(name))
	}
	b.runs = append(slices.DeleteFunc(b.runs, func(n named) bool { return n.name == name }), named{name, r})
	r.InBackground(c)
	return r.Err()
}

// Find returns a run by its name, or the last one for an empty name.
func (b *Background) Find(name string) (*Run, error) {
	for _, n := range slices.Backward(b.runs) {
		if name == "" || n.name == name {
			return n.Run, nil
		}
	}
	if name == "" {
		return nil, errors.New("no chaos has run in the background yet")
	}
	return nil, fmt.Errorf("no chaos in the background has name=%s", grammar.Shorten(name))
}

// End stops the run of a name, or all for an empty one, and reports whether there is any.
func (b *Background) End(c *core.Cluster, name string) (found bool, err error) {
	for _, n := range b.runs {
		if name == "" || n.name == name {
			n.Stop(c)
			found, err = true, errors.Join(err, n.Err())
		}
	}
	return found, err
}
