package kafka

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ksim/ksim/internal/batch"
)

// corrupt overwrites a batch in its segment's file with the damage that ksim does.
func (c *Cluster) corrupt(args []string) error {
	var name string
	var offset int64
	var id int
	if _, err := fmt.Sscanf(strings.Join(args, " "), "%s %d broker=%d", &name, &offset, &id); err != nil {
		return err
	}
	paths, err := filepath.Glob(filepath.Join(c.LogDir(id), strings.ReplaceAll(name, "/", "-"), "*.log"))
	if err != nil {
		return err
	}
	for _, path := range paths {
		segment, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		position := 0
		for _, b := range batch.Split(segment) {
			if b.Base <= offset && offset <= b.Last {
				return overwrite(path, position, b.Damage().Bytes)
			}
			position += len(b.Bytes)
		}
	}
	return errors.New("the broker has no such batch")
}

func overwrite(path string, position int, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, int64(position))
	return errors.Join(err, file.Close())
}

func (n *node) mount() error {
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", n.dir).CombinedOutput(); err != nil {
		return fmt.Errorf("mounting a small disk: %w\n%s", err, out)
	}
	n.mounted = true
	return nil
}

func (n *node) unmount() {
	if n.mounted {
		n.mounted = exec.Command("umount", n.dir).Run() != nil
	}
}

func (n *node) ballastFile() string { return filepath.Join(n.dir, "ballast") }

func (n *node) fillDisk() error {
	if !n.mounted {
		return errors.New("the cluster needs Config.SmallDisks")
	}
	n.full = true
	return n.awaitHalt()
}

// awaitHalt keeps the disk full, as the program that filled it would, until the broker has ended by itself.
func (n *node) awaitHalt() error {
	ballast, err := os.OpenFile(n.ballastFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer ballast.Close()
	chunk, giveUp := make([]byte, 1<<20), time.After(startTimeout)
	for {
		if _, err := ballast.Write(chunk); err == nil {
			continue
		} else if !errors.Is(err, syscall.ENOSPC) {
			return err
		}
		if n.process == nil {
			return nil
		}
		select {
		case <-n.exited:
			n.process = nil
		case <-giveUp:
			return fmt.Errorf("broker %d runs on with a full disk", n.id)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// freeDisks also starts the brokers whose disks were full.
func (c *Cluster) freeDisks() error {
	var halted []*node
	for _, n := range c.brokers {
		if n.full {
			if err := os.Remove(n.ballastFile()); err != nil {
				return err
			}
			n.full, halted = false, append(halted, n)
		}
	}
	return c.start(context.Background(), halted)
}
