package saved

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ksim/ksim/internal/core"
)

// Load reads a snapshot file.
func Load(path string) (*core.Snapshot, error) {
	s, end, size, err := readFile(path)
	if err == nil && end < size {
		err = errTorn
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the snapshot %s: %w", path, withoutPath(err))
	}
	return s, nil
}

// readFile returns the state as of the last whole commit, where that ends, and where the file does.
func readFile(path string) (s *core.Snapshot, end, size int64, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, 0, 0, err
	case info.IsDir():
		return nil, 0, 0, errors.New("it is a folder")
	case !info.Mode().IsRegular():
		return nil, 0, 0, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, 0, err
	}
	defer file.Close()
	s, end, err = decode(file, info.Size())
	return s, end, info.Size(), err
}

func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// Save gives a snapshot file what write writes, all or nothing. Only its owner can read it.
func Save(path string, write func(io.Writer) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	err := checkReplaceable(target)
	if err == nil {
		err = replaceFile(target, write)
	}
	if err != nil {
		return fmt.Errorf("cannot save to %s: %w", path, withoutPath(err))
	}
	return nil
}

// checkReplaceable keeps a mistyped name from costing a file that is not a snapshot.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil // writing says why, unless the file is merely new
	} else if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if data, err := os.Stat(filepath.Join(filepath.Dir(path), dataName)); err == nil && os.SameFile(data, info) {
		return errors.New("it holds the cluster of a data folder; choose another name")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	if err == nil && len(head) > 0 && string(head) != magic {
		return errors.New("it exists, and is not a snapshot; remove it, or choose another name")
	}
	return err
}

func replaceFile(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
