package saved

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

// reserveSize is enough for some thousand commits of offsets.
const reserveSize = 1 << 20

// dataFile is the file of a folder, which a rewrite can replace between two commits.
type dataFile struct {
	path string
	// mu is held for the whole of a commit.
	mu   sync.Mutex
	file *os.File // nil in a new folder
	size atomic.Int64
	// reserved says that a file beside it holds some space.
	reserved bool
}

func (d *dataFile) open(size int64) (err error) {
	d.file, err = os.OpenFile(d.path, os.O_RDWR|os.O_APPEND, 0)
	d.size.Store(size)
	return err
}

func (d *dataFile) reservePath() string { return filepath.Join(filepath.Dir(d.path), reserveName) }

// reserve holds the space with which a cluster that refuses records goes on when another program has filled the disk.
func (d *dataFile) reserve() {
	if d.reserved {
		return
	}
	info, err := os.Stat(d.reservePath())
	d.reserved = err == nil && info.Size() == reserveSize ||
		os.WriteFile(d.reservePath(), make([]byte, reserveSize), 0o600) == nil
}

func (d *dataFile) Write(data []byte) (int, error) {
	n, err := d.file.Write(data)
	if err != nil && os.Remove(d.reservePath()) == nil {
		var more int
		more, err = d.file.Write(data[n:])
		n, d.reserved = n+more, false
	}
	d.size.Add(int64(n))
	return n, err
}

func (d *dataFile) close() {
	if d.file != nil {
		_, _ = d.file.Sync(), d.file.Close() // all was written, and nobody is left to tell
	}
}
