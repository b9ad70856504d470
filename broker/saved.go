package broker

import (
	"errors"
	"io"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/saved"
)

// DataDir keeps the cluster in a folder, so that a later one with the same folder carries on where it ended, on the
// same ports if they are free. [Init] runs only while the folder is empty, and [Cluster.Reset] replaces what it holds.
func DataDir(dir string) Option {
	return Option{func(s *settings) error {
		if s.server.DataDir = dir; dir == "" {
			return errors.New("DataDir needs a folder")
		}
		return nil
	}}
}

// Snapshot is a cluster's topics, records, offsets, transactions, settings, ACLs and users at one moment. It never
// changes, and any number of clusters can start [From] it at once without copying its records.
type Snapshot struct{ state *core.Snapshot }

var errNoSnapshot = errors.New("a snapshot must come from Cluster.Snapshot or LoadSnapshot")

// Snapshot returns what would outlast a restart of the whole cluster. That leaves out faults, connections and the
// audit. Like a view, it works after Close too.
func (c *Cluster) Snapshot() *Snapshot {
	s := new(Snapshot)
	c.server.TakeIn()
	c.server.Inspect(func(cluster *core.Cluster) { s.state = cluster.Snapshot() })
	return s
}

// LoadSnapshot reads a file that [Snapshot.Save] or `ksim save` wrote.
func LoadSnapshot(path string) (*Snapshot, error) {
	state, err := saved.Load(path)
	if err != nil {
		return nil, err
	}
	return &Snapshot{state}, nil
}

// Save writes the snapshot to a file that only its owner can read.
func (s *Snapshot) Save(path string) error {
	if s == nil || s.state == nil {
		return errNoSnapshot
	}
	return saved.Save(path, func(out io.Writer) error { return saved.Write(out, s.state) })
}

// From starts the cluster from a snapshot, as after a clean restart of all its brokers. [Cluster.Reset] returns to it.
// The snapshot gives the brokers, the Kafka version and the settings; those of [Set] win over its own.
func From(snapshot *Snapshot) Option {
	return Option{func(s *settings) error {
		if snapshot == nil || snapshot.state == nil {
			return errNoSnapshot
		}
		s.server.Core.From = snapshot.state
		return nil
	}}
}
