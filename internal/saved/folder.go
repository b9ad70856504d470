package saved

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/ksim/ksim/internal/certs"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/node"
)

// The files of a folder, which may hold others too.
const (
	dataName      = "ksim.data"
	rewriteName   = "ksim.data.new"
	lockName      = "ksim.lock"
	reserveName   = "ksim.reserve"
	authorityName = "ksim.authority.pem"
	formerName    = "ksim.before-reset"
)

const (
	// leastGarbage keeps a small file from being rewritten all the time.
	leastGarbage = 1 << 20
	// headroom is the disk space that records leave to commits, transactions and the deletion of topics.
	headroom = 4 << 20
)

var errUnknownSpace = errors.New("the file system does not tell its free space")

// Folder keeps a running cluster in a file, to which it appends each change. It is a core.Options.Store. Its methods
// but Close are called under the cluster's lock.
type Folder struct {
	dir     string
	notice  func(text string)
	lock    *flock.Flock
	closing sync.Once
	data    dataFile
	encoder *encoder

	// These say what the file lacks.
	anew, metadataChanged bool
	changed               []replicaName
	isChanged             map[replicaName]bool
	ahead                 time.Duration
	nextProducerID        int64

	// keptFormer says that a reset has been since the folder was opened.
	keptFormer bool

	rewrite *rewrite // nil unless one runs
	// overhead is by how much the last rewrite was larger than the encoder had reckoned.
	overhead  int64
	freeSpace func(dir string) (int64, error)
}

// OpenFolder locks a folder, which it creates if need be, and returns the state in it, or nil. If it fails, it has
// changed no data.
func OpenFolder(dir string, notice func(text string)) (*Folder, *core.Snapshot, error) {
	f := &Folder{
		dir: dir, notice: notice, lock: flock.New(filepath.Join(dir, lockName)), isChanged: map[replicaName]bool{},
		freeSpace: freeSpace,
	}
	f.data.path, f.encoder = filepath.Join(dir, dataName), newEncoder(&f.data)
	err, locked := os.MkdirAll(dir, 0o700), false
	if err == nil {
		locked, err = f.lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot use the data folder %s: %w", dir, withoutPath(err))
	case !locked:
		return nil, nil, fmt.Errorf("another ksim is using the data folder %s; stop that, or choose another folder", dir)
	}
	s, err := f.load()
	if err != nil {
		f.Close()
		return nil, nil, fmt.Errorf("cannot open %s, which is left as it is: %w", f.data.path, withoutPath(err))
	}
	f.data.reserve()
	return f, s, nil
}

func (f *Folder) load() (*core.Snapshot, error) {
	s, end, size, err := readFile(f.data.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	_ = os.Remove(filepath.Join(f.dir, rewriteName)) // if it cannot, the next rewrite says why
	if end < size {
		if err := os.Truncate(f.data.path, end); err != nil {
			return nil, err
		}
		f.notice(fmt.Sprintf("%s ended within a write, whose %d bytes are dropped", f.data.path, size-end))
	}
	f.encoder.assume(s)
	return s, f.data.open(end)
}

// Authority returns the one that the folder has, which running clients trust. If there is none, it keeps fresh.
func (f *Folder) Authority(fresh *certs.Authority) (*certs.Authority, error) {
	path := filepath.Join(f.dir, authorityName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if text, err = fresh.PEM(); err == nil {
			err = Save(path, func(out io.Writer) error { _, err := out.Write(text); return err })
		}
		return fresh, err
	}
	var kept *certs.Authority
	if err == nil {
		kept, err = certs.ParseAuthority(text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s; without that file, ksim makes a new authority: %w",
			path, withoutPath(err))
	}
	return kept, nil
}

// ReplicaChanged implements node.Store.
func (f *Folder) ReplicaChanged(broker int32, key node.Key) {
	if name := (replicaName{key, broker}); !f.isChanged[name] {
		f.isChanged[name], f.changed = true, append(f.changed, name)
	}
}

// MetadataChanged implements node.Store.
func (f *Folder) MetadataChanged() { f.metadataChanged = true }

// Room implements node.Store. It keeps enough space free for a rewrite, without which no deletion would free any.
func (f *Folder) Room(size int) error {
	free, err := f.freeSpace(f.dir)
	if err != nil {
		return nil // a write that fails is caught anyway
	}
	if f.rewrite != nil {
		free += f.rewrite.written.Load()
	}
	if needed := f.encoder.live + 2*int64(size) + headroom; free < needed {
		return fmt.Errorf("the disk of %s is full: it has %d bytes free, and needs %d, with the room to rewrite %s; "+
			"free some space, or delete records", f.dir, free, needed, dataName)
	}
	f.data.reserve()
	return nil
}

// StartAnew has the next Store replace all that the folder holds. An empty folder needs it first.
func (f *Folder) StartAnew() { f.anew = true }

// Store writes what has changed as one commit. After an error the folder is of no more use, and still holds every
// earlier commit.
func (f *Folder) Store(c *core.Cluster) (err error) {
	if f.anew {
		err = f.replace(c)
	} else if err = f.appendChanges(c); err == nil {
		err = f.collectGarbage(c)
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s, so the cluster stops; it has acknowledged nothing that is not stored: %w",
			f.data.path, withoutPath(err))
	}
	return nil
}

func (f *Folder) appendChanges(c *core.Cluster) error {
	f.data.mu.Lock()
	defer f.data.mu.Unlock()
	e, clock, nextProducerID := f.encoder, c.Clock(), c.NextProducerID()
	wrote := f.metadataChanged && e.writeMetadata(c.SnapshotWithoutLogs())
	for _, name := range f.changed {
		if part := c.StoredReplica(name.broker, name.key); part != nil && part.Log.End() > 0 {
			replica := node.StoredReplica{Key: name.key, Topic: part.Topic, Log: part.Log}
			wrote = e.writeReplica(name.broker, replica) || wrote
		}
	}
	// Deletions come last, since a replica that has moved refers to the batches of the old one.
	for _, name := range f.changed {
		if part := c.StoredReplica(name.broker, name.key); part == nil || part.Log.End() == 0 {
			wrote = e.dropReplica(name.broker, name.key) || wrote
		}
		delete(f.isChanged, name)
	}
	f.changed, f.metadataChanged = f.changed[:0], false
	if !wrote && clock.Ahead == f.ahead && nextProducerID == f.nextProducerID {
		return nil
	}
	f.ahead, f.nextProducerID = clock.Ahead, nextProducerID
	return e.commit(clock, nextProducerID)
}

func (f *Folder) replace(c *core.Cluster) error {
	f.rewrite.cancel()
	f.keepFormer()
	s := c.Snapshot()
	f.rewrite = f.data.startRewrite(s)
	err := f.rewrite.wait()
	f.encoder, f.rewrite, f.anew, f.overhead = newEncoder(&f.data), nil, false, 0
	f.encoder.assume(s)
	return err
}

// keepFormer lets the user undo a reset. A test suite that has met the wrong cluster resets it again and again, so only
// the first counts.
func (f *Folder) keepFormer() {
	if f.data.file == nil || f.keptFormer {
		return
	}
	f.keptFormer = true
	path := filepath.Join(f.dir, formerName)
	_ = os.Remove(path) // if it cannot, linking says so
	if err := os.Link(f.data.path, path); err != nil {
		f.notice(fmt.Sprintf("cannot keep the cluster from before the reset: %v", err))
	} else {
		f.notice("the cluster from before the reset is kept as the snapshot " + path)
	}
}

// collectGarbage starts a rewrite once a third of the file is of no more use.
func (f *Folder) collectGarbage(c *core.Cluster) error {
	if r := f.rewrite; r != nil {
		if !r.isOver() {
			return nil
		}
		f.rewrite, f.overhead = nil, r.snapshotSize-r.live
		if r.err != nil {
			f.notice(fmt.Sprintf("cannot rewrite %s to free disk space: %v", f.data.path, withoutPath(r.err)))
			f.overhead = f.data.size.Load() - r.live // so that it is not tried again at once
		}
	}
	if needed := f.encoder.live + f.overhead; f.data.size.Load() <= needed+max(needed/2, leastGarbage) {
		return nil
	}
	s := c.Snapshot()
	// Later commits refer to batches by their positions, so the snapshot must be just what the file holds.
	for _, d := range s.Disks {
		for _, r := range d.Replicas {
			f.ReplicaChanged(d.Broker, r.Key)
		}
	}
	if err := f.appendChanges(c); err != nil {
		return err
	}
	f.rewrite = f.data.startRewrite(s)
	f.rewrite.live = f.encoder.live
	return nil
}

// Close flushes the folder to the disk, and unlocks it. It can be called more than once.
func (f *Folder) Close() {
	f.closing.Do(func() {
		f.rewrite.cancel()
		f.data.close()
		_ = f.lock.Close() // the system unlocks it when the process ends
	})
}
