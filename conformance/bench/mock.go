//go:build bench && linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

// mockKeeps is less than the 5 MiB of a partition after which librdkafka's mock drops the oldest batches.
const mockKeeps = 4 << 20

// mockStarts is few, because some of the mock's closes take a second.
const mockStarts = 5

// buildMock builds the program in the folder librdkafka, and returns its path.
func buildMock(ctx context.Context, dir string) (string, error) {
	source, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}",
		"github.com/ksim/ksim/conformance").Output()
	if err != nil {
		return "", fmt.Errorf("the target librdkafka is built from source, so run this in the folder conformance: %w", err)
	}
	program := filepath.Join(dir, "librdkafka")
	build := exec.CommandContext(ctx, "go", "build", "-o", program, ".")
	build.Dir = filepath.Join(strings.TrimSpace(string(source)), "bench", "librdkafka")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building librdkafka's mock, which -targets can leave out: %w\n%s", err, output)
	}
	return program, nil
}

// mock is that program, running. Its cluster has a C thread of its own, so a process of its own costs
// a request no extra switch.
type mock struct {
	command *exec.Cmd
	orders  io.WriteCloser
	answers *bufio.Reader
	// log has a warning for every start, so it is shown only after a failure.
	log strings.Builder
}

func runMock(program string) *mock {
	command := exec.Command(program, topicName)
	m := &mock{command: command, orders: must(command.StdinPipe()), answers: bufio.NewReader(must(command.StdoutPipe()))}
	command.Stderr = &m.log
	check(command.Start())
	return m
}

func (m *mock) start() *cluster {
	return &cluster{addrs: strings.Split(m.toggle(), ","), topic: topicName, close: func() { m.toggle() }}
}

func (m *mock) toggle() string {
	must(io.WriteString(m.orders, "\n"))
	return strings.TrimSpace(must(m.answers.ReadString('\n')))
}

func (m *mock) exit() {
	check(m.orders.Close())
	if err := m.command.Wait(); err != nil {
		check(fmt.Errorf("librdkafka's mock: %w\n%s", err, &m.log))
	}
}
