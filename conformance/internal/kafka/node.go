package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const clusterID = "a3NpbS1jb25mb3JtYW5jZQ"

// node is a broker or the controller.
type node struct {
	id   int
	dir  string
	java *java

	client, sasl string
	internal     string // where it listens for other nodes
	advertised   string // the proxy through which they reach it

	process *os.Process      // nil while down
	exited  chan struct{}    // closed when process has ended
	synced  map[string]int64 // segment sizes at the last clean stop
}

func (n *node) propertiesFile() string { return n.dir + ".properties" }
func (n *node) outputFile() string     { return n.dir + ".log" }

func (n *node) formatController(extra []string) error {
	args := append([]string{"kafka.tools.StorageTool", "format", "-t", clusterID, "-c", n.propertiesFile()}, extra...)
	if out, err := n.java.command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("formatting the controller: %w\n%s", err, out)
	}
	return nil
}

// formatBroker writes the one file that a broker needs from the storage tool, which saves starting a JVM.
func (n *node) formatBroker() error {
	if err := os.Mkdir(n.dir, 0o755); err != nil {
		return err
	}
	meta := fmt.Appendf(nil, "version=1\ncluster.id=%s\nnode.id=%d\n", clusterID, n.id)
	return os.WriteFile(filepath.Join(n.dir, "meta.properties"), meta, 0o644)
}

func (n *node) start() error {
	if n.process != nil {
		return nil
	}
	output, err := os.Create(n.outputFile())
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := n.java.command("kafka.Kafka", n.propertiesFile())
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.process, n.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // a signal is the usual end
		close(exited)
	}()
	return nil
}

func (n *node) awaitServing(ctx context.Context) error {
	for {
		output, err := os.ReadFile(n.outputFile())
		if err != nil || bytes.Contains(output, []byte("Kafka Server started")) {
			return err
		}
		tail := output[max(0, len(output)-4000):]
		select {
		case <-n.exited:
			return fmt.Errorf("node %d exited:\n%s", n.id, tail)
		case <-ctx.Done():
			return fmt.Errorf("node %d did not start: %w\n%s", n.id, ctx.Err(), tail)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (n *node) signal(s syscall.Signal) error {
	if n.process == nil {
		return fmt.Errorf("broker %d is down", n.id)
	}
	return n.process.Signal(s)
}

func (n *node) end(s syscall.Signal) {
	if n.process != nil {
		_ = n.signal(s) // it may have exited by itself
		<-n.exited
		n.process = nil
	}
}

func (n *node) kill() { n.end(syscall.SIGKILL) }

func (n *node) stop() (err error) {
	if n.process == nil {
		return nil
	}
	n.end(syscall.SIGTERM)
	n.synced, err = n.segmentSizes()
	return err
}

// losePower is the worst case: all records written since the last clean stop are gone.
func (n *node) losePower() error {
	n.kill()
	sizes, err := n.segmentSizes()
	for path, size := range sizes {
		err = errors.Join(err, os.Truncate(path, min(size, n.synced[path])))
	}
	return err
}

func (n *node) wipe() error {
	n.kill()
	n.synced = nil
	return errors.Join(os.RemoveAll(n.dir), n.formatBroker())
}

func (n *node) segmentSizes() (map[string]int64, error) {
	paths, err := filepath.Glob(filepath.Join(n.dir, "*", "*.log"))
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, path := range paths {
		if strings.Contains(path, "__cluster_metadata") { // Kafka syncs this log at each append
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		sizes[path] = info.Size()
	}
	return sizes, nil
}
