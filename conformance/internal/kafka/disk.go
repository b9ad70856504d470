package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ksim/ksim/internal/batch"
)

const metaFile = "meta.properties"

// formatBroker writes the one file that a broker needs from the storage tool, which saves starting a JVM.
func (n *node) formatBroker(smallDisk bool) error {
	if err := os.Mkdir(n.dir, 0o755); err != nil {
		return err
	}
	if smallDisk {
		if err := n.mount(); err != nil {
			return err
		}
	}
	meta := fmt.Appendf(nil, "version=1\ncluster.id=%s\nnode.id=%d\n", clusterID, n.id)
	return os.WriteFile(filepath.Join(n.dir, metaFile), meta, 0o644)
}

// wipe keeps the directory's id. With a new one, it is a race whether Kafka ever elects the broker again.
func (n *node) wipe() error {
	n.kill()
	n.flushed = nil
	entries, err := os.ReadDir(n.dir)
	for _, entry := range entries {
		if entry.Name() != metaFile {
			err = errors.Join(err, os.RemoveAll(filepath.Join(n.dir, entry.Name())))
		}
	}
	return err
}

// flush stands for the system writing back its page cache.
func (n *node) flush() (err error) {
	n.flushed, err = n.segments()
	return err
}

// losePower is the worst case. A batch survives only if a flush step covered it, or if all of it is below the
// recovery point that Kafka last saved. That is how far Kafka has synced the log, or deleted its records.
func (n *node) losePower() error {
	n.kill()
	segments, err := n.segments()
	if err != nil {
		return err
	}
	synced, err := n.recoveryPoints()
	for path, content := range segments {
		size := durableSize(content, n.flushed[path], synced[filepath.Base(filepath.Dir(path))])
		err = errors.Join(err, os.Truncate(path, int64(size)))
	}
	return err
}

func durableSize(segment, flushed []byte, recoveryPoint int64) (size int) {
	for _, b := range batch.Split(segment) {
		end := size + len(b.Bytes)
		if b.Last >= recoveryPoint && !bytes.HasPrefix(flushed, segment[:end]) {
			break
		}
		size = end
	}
	return size
}

// recoveryPoints are keyed by the names of the partitions' folders.
func (n *node) recoveryPoints() (map[string]int64, error) {
	text, err := os.ReadFile(filepath.Join(n.dir, "recovery-point-offset-checkpoint"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	points := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		var topic, partition string
		var offset int64
		if _, err := fmt.Sscan(line, &topic, &partition, &offset); err == nil { // the header's lines are shorter
			points[topic+"-"+partition] = offset
		}
	}
	return points, nil
}

// partitionFolder leaves out the folders that await deletion.
var partitionFolder = regexp.MustCompile(`-\d+$`)

// segments returns the content of each log file by its path, but for the metadata log, which Kafka always syncs.
func (n *node) segments() (map[string][]byte, error) {
	paths, err := filepath.Glob(filepath.Join(n.dir, "*", "*.log"))
	if err != nil {
		return nil, err
	}
	segments := map[string][]byte{}
	for _, path := range paths {
		if folder := filepath.Dir(path); partitionFolder.MatchString(folder) &&
			!strings.Contains(folder, "__cluster_metadata") {
			if segments[path], err = os.ReadFile(path); err != nil {
				return nil, err
			}
		}
	}
	return segments, nil
}
