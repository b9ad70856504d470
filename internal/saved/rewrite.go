package saved

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/ksim/ksim/internal/core"
)

// rewrite writes a snapshot and the commits that have followed it to a new file, while the old one is still in use.
type rewrite struct {
	data    *dataFile
	file    *os.File
	written atomic.Int64
	// copied is how far the new file has the old one's commits.
	copied int64
	// live is the encoder's when it began.
	live int64

	cancelled atomic.Bool
	over      chan struct{}
	// These are set when it is over.
	snapshotSize int64
	err          error
}

// startRewrite must be called between commits, with the state that the file holds or that is to replace it.
func (d *dataFile) startRewrite(s *core.Snapshot) *rewrite {
	r := &rewrite{data: d, copied: d.size.Load(), over: make(chan struct{})}
	go func() {
		defer close(r.over)
		r.err = r.run(s)
	}()
	return r
}

func (r *rewrite) run(s *core.Snapshot) (err error) {
	path := filepath.Join(filepath.Dir(r.data.path), rewriteName)
	if r.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return err
	}
	defer os.Remove(path)
	defer r.file.Close()
	if err := Write(r, s); err != nil {
		return err
	}
	r.snapshotSize = r.written.Load()
	// Without the flush, a power loss could leave the new name with none of its content.
	if err := cmp.Or(r.catchUp(), r.file.Sync(), r.catchUp()); err != nil {
		return err
	}
	d := r.data
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := cmp.Or(r.catchUp(), r.file.Close()); err != nil {
		return err
	}
	_ = d.file.Close() // Windows replaces no file that is open
	if err = os.Rename(path, d.path); err != nil {
		_ = d.open(d.size.Load()) // if it cannot, the next commit fails
		return err
	}
	return d.open(r.written.Load())
}

// catchUp copies what the old file has gained.
func (r *rewrite) catchUp() error {
	n, err := io.Copy(r, io.NewSectionReader(r.data.file, r.copied, r.data.size.Load()-r.copied))
	r.copied += n
	return err
}

func (r *rewrite) Write(data []byte) (int, error) {
	if r.cancelled.Load() {
		return 0, context.Canceled
	}
	n, err := r.file.Write(data)
	r.written.Add(int64(n))
	return n, err
}

func (r *rewrite) isOver() bool {
	select {
	case <-r.over:
		return true
	default:
		return false
	}
}

func (r *rewrite) wait() error {
	<-r.over
	return r.err
}

// cancel does nothing on nil.
func (r *rewrite) cancel() {
	if r != nil {
		r.cancelled.Store(true)
		<-r.over
	}
}
