// Package serve runs `ksim serve` for a test, and drives it as a program in any language would.
package serve

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Binary is the path of a ksim executable.
type Binary string

// Build builds ksim into a folder. It builds in ksim's own module, so with the dependencies that users get.
func Build(dir string) (Binary, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ksim/ksim").Output()
	if err != nil {
		return "", fmt.Errorf("finding ksim's module: %w", err)
	}
	path := filepath.Join(dir, "ksim")
	if output, err := exec.Command("go", "build", "-C", strings.TrimSpace(string(root)), "-o", path,
		"./cmd/ksim").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ksim: %w\n%s", err, output)
	}
	return Binary(path), nil
}

// Cluster is a running `ksim serve`, as its ready file describes it.
type Cluster struct {
	Bootstrap string `json:"bootstrap"`
	Control   string `json:"control"`
	Registry  string `json:"registry"`
	TLS       struct {
		CA string `json:"ca"` // the path of the authority's certificate
	} `json:"tls"`

	t       testing.TB
	notices notices
}

// notices is what ksim has written to standard error.
type notices struct {
	mu   sync.Mutex
	text []byte
}

func (n *notices) Write(text []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.text = append(n.text, text...)
	return len(text), nil
}

func (n *notices) contain(words string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Contains(string(n.text), words)
}

// Start starts a cluster on free ports that ends with the test. If the test fails, it logs the cluster's state.
func (b Binary) Start(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	readyFile := filepath.Join(t.TempDir(), "ready.json")
	process := exec.Command(string(b),
		append([]string{"serve", "--port=0", "--exit-with-parent", "--ready-file", readyFile}, flags...)...)
	process.Stderr = io.MultiWriter(t.Output(), &c.notices)
	stdout, err := process.StdoutPipe()
	c.check(err)
	c.check(process.Start())
	t.Cleanup(func() {
		if t.Failed() && c.Control != "" {
			t.Log(c.post("status\ntrace last=40"))
		}
		c.check(process.Process.Signal(os.Interrupt))
		c.check(process.Wait())
	})
	_, err = bufio.NewReader(stdout).ReadString('\n') // ksim prints its addresses once the file is there
	c.check(err)
	ready, err := os.ReadFile(readyFile)
	c.check(err)
	c.check(json.Unmarshal(ready, c))
	return c
}

// Addrs returns each broker's host and port, in order of id.
func (c *Cluster) Addrs() []string { return strings.Split(c.Bootstrap, ",") }

// Steps runs steps through the control endpoint, and ends the test if one fails.
func (c *Cluster) Steps(lines ...string) {
	c.t.Helper()
	_, err := c.post(strings.Join(lines, "\n"))
	c.check(err)
}

// AwaitNotice ends the test unless ksim logs these words within 30 s.
func (c *Cluster) AwaitNotice(words string) {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !c.notices.contain(words); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("ksim serve has not logged %q", words)
		}
	}
}

func (c *Cluster) post(script string) (string, error) {
	response, err := http.Post(c.Control+"/steps", "text/plain", strings.NewReader(script))
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("ksim serve: %v", err)
	}
}
