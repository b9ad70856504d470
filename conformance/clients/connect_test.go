//go:build clients && connect

package clients

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/conformance/internal/serve"
)

var installConnect = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("mvn", "--batch-mode", "--quiet", "--file", "connect", "dependency:copy-dependencies").CombinedOutput()
})

// A worker that replaces a killed one gets its tasks at once, and finds the connectors without a scan.
const workerSettings = `
plugin.discovery=service_load
scheduled.rebalance.max.delay.ms=0
offset.storage.partitions=1
status.storage.partitions=1
`

// startWorker runs a main class of Connect on a properties file. The result kills it, and waits for its end.
func startWorker(t *testing.T, class, properties string, arguments ...string) (kill func()) {
	t.Helper()
	if output, err := installConnect(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	file := filepath.Join(t.TempDir(), "worker.properties")
	line := java(append([]string{"-cp", "connect/target/dependency/*", class, file}, arguments...)...)
	process := exec.Command(line[0], line[1:]...)
	process.Stdout, process.Stderr = t.Output(), t.Output()
	if err := errors.Join(os.WriteFile(file, []byte(properties+workerSettings), 0o644), process.Start()); err != nil {
		t.Fatal(err)
	}
	kill = sync.OnceFunc(func() { _, _ = process.Process.Kill(), process.Wait() })
	t.Cleanup(kill)
	return kill
}

// pipeline copies the numbers from 0 up into a topic of one partition.
type pipeline struct {
	t           *testing.T
	target      *serve.Cluster
	topic       string
	feed        func(values []string)
	startWorker func() (kill func())

	reader     *kgo.Client
	sent, seen int
}

func startTarget(t *testing.T, topic string) *serve.Cluster {
	return ksim.Start(t, "--set", "min.insync.replicas=2", "--topic", topic+" replicas=1,2,3")
}

func (p *pipeline) send() {
	values := make([]string, 100)
	for i := range values {
		values[i] = strconv.Itoa(p.sent + i)
	}
	p.sent += len(values)
	p.feed(values)
}

// sendIntoOpenTransaction returns once the target has stored a write, and withholds its answer.
func (p *pipeline) sendIntoOpenTransaction() {
	p.target.Steps("inject produce hold after-apply count=1 topic=" + p.topic)
	p.send()
	p.target.Steps("wait parked produce " + p.topic + "/0 within=3m")
}

func (p *pipeline) awaitEachOnce() {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	for p.seen < p.sent {
		fetches := p.reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			p.t.Fatalf("read %d of %d: %v", p.seen, p.sent, err)
		}
		for r := range fetches.RecordsAll() {
			if string(r.Value) != strconv.Itoa(p.seen) {
				p.t.Fatalf("committed record number %d is %q", p.seen, r.Value)
			}
			p.seen++
		}
	}
}

// surviveKills takes over a worker that runs already.
func (p *pipeline) surviveKills(killWorker func()) {
	j := ordersJob(p.target)
	j.topic = p.topic
	var err error
	if p.reader, err = franzClient(j, kgo.ConsumeTopics(p.topic), kgo.FetchIsolationLevel(kgo.ReadCommitted())); err != nil {
		p.t.Fatal(err)
	}
	defer p.reader.Close()
	p.send()
	p.awaitEachOnce()

	p.t.Log("the leader dies in a transaction")
	p.sendIntoOpenTransaction()
	p.target.Steps("kill 1")
	p.awaitEachOnce()
	p.target.Steps("start 1")

	p.t.Log("the worker dies in a transaction")
	p.sendIntoOpenTransaction()
	killWorker()
	p.target.Steps("heal")
	p.startWorker()
	p.awaitEachOnce()
	p.send() // a late repeat would come before these
	p.awaitEachOnce()

	read(p.t, client{consume: franzConsume}, j, p.sent+1) // read_uncommitted also gets what was aborted
	p.target.Steps("expect audit lost=0 duplicated=0 reordered=0 partial-transactions=0")
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// createConnector asks until the worker is up.
func createConnector(t *testing.T, address, connector string) {
	var last any
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		response, err := http.Post("http://"+address+"/connectors", "application/json", strings.NewReader(connector))
		if last = err; err != nil {
			continue
		}
		body, _ := io.ReadAll(response.Body) // only for the message
		response.Body.Close()
		if last = string(body); response.StatusCode == http.StatusCreated {
			return
		}
	}
	t.Fatalf("the connector was not created: %v", last)
}

func TestConnectCopiesAFileExactlyOnce(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "lines"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p, address := &pipeline{t: t, topic: "lines", target: startTarget(t, "lines")}, freeAddress(t)
	p.feed = func(values []string) {
		if _, err := fmt.Fprintln(file, strings.Join(values, "\n")); err != nil {
			t.Fatal(err)
		}
	}
	p.startWorker = func() func() {
		return startWorker(t, "org.apache.kafka.connect.cli.ConnectDistributed", fmt.Sprintf(`
bootstrap.servers=%s
listeners=http://%s
group.id=connect
exactly.once.source.support=enabled
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.storage.StringConverter
config.storage.topic=connect-configs
offset.storage.topic=connect-offsets
status.storage.topic=connect-status`, p.target.Bootstrap, address))
	}
	kill := p.startWorker()
	createConnector(t, address, fmt.Sprintf(`{"name": "lines", "config": {"connector.class": "FileStreamSource",
		"exactly.once.support": "required", "topic": "lines", "file": %q}}`, file.Name()))
	p.surviveKills(kill)
}

func TestMirrorMakerCopiesATopicExactlyOnce(t *testing.T) {
	t.Parallel()
	source := startTarget(t, "orders")
	p, address := &pipeline{t: t, topic: "a.orders", target: startTarget(t, "a.orders")}, freeAddress(t)
	p.feed = func(values []string) {
		source.Steps("seed orders value=" + strings.Join(values, " value="))
		if p.seen == len(values) { // the source loses its leader together with the target
			source.Steps("kill 1")
		}
	}
	p.startWorker = func() func() {
		return startWorker(t, "org.apache.kafka.connect.mirror.MirrorMaker", fmt.Sprintf(`
clusters=a,b
a.bootstrap.servers=%s
b.bootstrap.servers=%s
a->b.enabled=true
a->b.topics=orders
a.consumer.isolation.level=read_committed
b.exactly.once.source.support=enabled
dedicated.mode.enable.internal.rest=true
listeners=http://%s`, source.Bootstrap, p.target.Bootstrap, address), "--clusters", "b")
	}
	p.surviveKills(p.startWorker())
}
