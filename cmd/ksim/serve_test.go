package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// patience is long enough that only a hang reaches it, however busy the machine is.
const patience = 3 * time.Minute

func connect(t *testing.T, bootstrap string, options ...kgo.Opt) (*kgo.Client, context.Context) {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(bootstrap, ",")...), kgo.DefaultProduceTopic("orders"),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return time.Millisecond }))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return client, ctx
}

func produceTo(t *testing.T, bootstrap, value string, options ...kgo.Opt) {
	t.Helper()
	client, ctx := connect(t, bootstrap, options...)
	if err := client.ProduceSync(ctx, kgo.StringRecord(value)).FirstErr(); err != nil {
		t.Fatal(err)
	}
}

func (s *served) terminate() {
	s.t.Helper()
	s.command.Process.Signal(syscall.SIGTERM)
	if err := s.command.Wait(); err != nil {
		s.t.Fatalf("SIGTERM ends it with %v", err)
	}
}

func TestServeHasALoadBalancerForEachListener(t *testing.T) {
	s := startServe(t, "--topic", "orders", "--load-balancer", "--listen", "a://127.0.0.1", "--listen", "b://127.0.0.1")
	s.ctl(0, "readdress all")
	if s.Bootstrap != s.Listeners["a"] || s.Bootstrap == s.Listeners["b"] || strings.Contains(s.Bootstrap, ",") {
		t.Errorf("bootstrap is %s, and the listeners have %v", s.Bootstrap, s.Listeners)
	}
	produceTo(t, s.Bootstrap, "a")
	produceTo(t, s.Listeners["b"], "b")
	s.ctl(1, "rotate-cert", "no listener has TLS")
}

func TestServeTakesAClientThroughAFailover(t *testing.T) {
	s := startServe(t, "--topic", "orders:2", "--set", "min.insync.replicas=2")
	onFirst := kgo.RecordPartitioner(kgo.ManualPartitioner())
	produceTo(t, s.Bootstrap, "a", onFirst)
	s.ctl(0, "kill leader:orders/0")
	s.ctl(0, "settle")
	produceTo(t, s.Bootstrap, "b", onFirst)
	s.ctl(0, "start last")
	s.ctl(0, "wait replica orders/0 broker=1 values=a,b")
	s.ctl(0, "status", "orders/1")
	s.ctl(0, "--json status", `"leader": 2`)
	s.ctl(0, "status --json", `"leader": 2`)
	s.ctl(0, "trim orders/0 -1")
	s.ctl(1, "expect partition orders/0 leader=1", "actual leader=2")
	s.ctl(1, "kill 4", "there is no broker 4")
	s.ctl(2, "kil 1", `did you mean "kill"?`)

	s.terminate()
	if _, err := os.Stat(s.readyFile); err == nil {
		t.Error("the ready file is still there")
	}
}

func TestCtlSaysWhenNobodyListens(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String()) // its own port refuses connections, and no other process can take it
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	wantExit(t, exitFailed, []string{"ctl", "--control", conn.LocalAddr().String(), "status"}, "cannot reach the cluster")
}

func TestServeRefusesBadFlags(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for want, args := range map[string][]string{
		"at most one for each listener":       {"--load-balancer=0,0"},
		"there is no port 70000":              {"--load-balancer=70000"},
		`did you mean "min.insync.replicas"?`: {"--set", "min.insync.replica=2"},
		"partitions must be a whole number":   {"--topic", "orders:many"},
		"broker 1 cannot listen":              {"--listen", taken.Addr().String()},
		"control endpoint cannot listen":      {"--control", taken.Addr().String()},
		"matches no --listen":                 {"--listen", "a://127.0.0.1", "--advertise", "b://kafka"},
		"do not fit from 65535":               {"--port", "65535"},
		"init.ksim:2: kill 9":                 {"--init", tempFile(t, "init.ksim", "heal\nkill 9\n")},
		"cannot write the ready file":         {"--ready-file", tempFile(t, "file", "") + "/ready.json"},
		`p.properties:2: unknown broker setting "num.partitons"; did you mean "num.partitions"?`: {"--config", tempFile(t, "p.properties", "# a\nnum.partitons=2")},
		`p.properties:1: invalid value "two"`:                                                    {"--config", tempFile(t, "p.properties", "num.partitions: two")},
	} {
		wantExit(t, exitUsage, append([]string{"serve", "--port", "0"}, args...), want)
	}
	wantExit(t, exitUsage, []string{"ctl", "status"}, "set KSIM_CONTROL")
}

func TestInitAndConfigSurviveAReset(t *testing.T) {
	properties := "\ufeff# production\r\nnum.partitions = 4 \r\nlisteners=SSL://:9093\r\nlog.dirs=/data\r\nzookeeper.connect=zk:2181\r\nlog.flush.interval.messages:1\r\n"
	s := startServe(t, "--config", tempFile(t, "server.properties", properties), "--init", tempFile(t, "init.ksim", "topic orders\nseed orders value=initial"))
	s.ctl(0, "seed orders "+tempFile(t, "more.txt", "one\ntwo\n")+" partition=0")
	s.ctl(0, "expect replica orders/0 broker=2 values=initial,one,two flushed=3")
	s.ctl(0, "reset")
	s.ctl(0, "expect topic orders partitions=4")
	s.ctl(0, "expect partition orders/0 values=initial")

	s.terminate()
	if log := s.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, `"listeners zookeeper.connect"`) {
		t.Errorf("the log is %q", log)
	}
}

func TestTwoListenersAdvertiseTheirOwnAddresses(t *testing.T) {
	s := startServe(t, "--topic", "orders", "--listen", "host://127.0.0.1,container://127.0.0.1", "--advertise", "container://ksim.test")
	// Stands in for the name service of a container network.
	inContainer := kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "ksim.test:") {
			t.Errorf("the client in the container was sent to %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, strings.Replace(address, "ksim.test", "127.0.0.1", 1))
	})
	produceTo(t, s.Listeners["container"], "inside", inContainer)
	produceTo(t, s.Bootstrap, "outside")
	s.ctl(0, "expect partition orders/0 values=inside,outside")

	client, ctx := connect(t, s.Bootstrap)
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil || response.Brokers[0].Host != "127.0.0.1" {
		t.Errorf("the client on the host got %+v, %v", response, err)
	}
}

func TestServeExitsWithItsParent(t *testing.T) {
	parent := exec.Command("sh", "-c", `"$0" serve --port 0 --exit-with-parent & read -r _`, ownPath(t))
	parent.Env = ksimCommand(t).Env
	stdin, _ := parent.StdinPipe()
	stdout, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Skipf("there is no shell to be the parent: %v", err)
	}
	defer parent.Wait()
	output := bufio.NewReader(stdout)
	if line, err := output.ReadString('\n'); !strings.HasPrefix(line, "KAFKA_BOOTSTRAP_SERVERS=") {
		t.Fatalf("it printed %q, %v", line, err)
	}
	stdin.Close()
	stdout.(*os.File).SetReadDeadline(time.Now().Add(patience))
	if _, err := io.ReadAll(output); err != nil {
		t.Fatalf("its output is still open: %v", err)
	}
}

func TestTheLimitOnStoredBytesTakesUnits(t *testing.T) {
	for size, limit := range map[string]string{"1KiB": "1024", "1kb": "1000", "900": "900"} {
		s := startServe(t, "--topic", "orders", "--max-stored-bytes", size)
		s.ctl(exitFailed, "seed orders value="+strings.Repeat("v", 1100), "limit of "+limit+" bytes")
	}
	for _, size := range []string{"0", "-1", "3 bags", "8EiB"} {
		wantExit(t, exitUsage, []string{"serve", "--port", "0", "--max-stored-bytes", size}, "at least 1 byte")
	}
}
