package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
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

	process *os.Process       // nil while down
	exited  chan struct{}     // closed when process has ended
	flushed map[string][]byte // the segments at the last flush step

	mounted, full bool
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

func (n *node) start() error {
	if n.process != nil {
		return nil
	}
	output, err := os.Create(n.outputFile())
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := n.java.server(n.propertiesFile())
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

var errExited = errors.New("exited")

func (n *node) awaitServing(ctx context.Context) error {
	for {
		output, err := os.ReadFile(n.outputFile())
		if err != nil || bytes.Contains(output, []byte("Kafka Server started")) {
			return err
		}
		tail := output[max(0, len(output)-4000):]
		select {
		case <-n.exited:
			return fmt.Errorf("node %d %w:\n%s", n.id, errExited, tail)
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

func (n *node) stop() error {
	n.end(syscall.SIGTERM)
	return n.java.keepArchive()
}
