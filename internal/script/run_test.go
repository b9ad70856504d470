package script_test

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/internal/script"
)

// The tests run their own binary as the user's program, which this variable turns it into.
const beProgram = "KSIM_TEST_BE_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(beProgram) == "" {
		os.Exit(m.Run())
	}
	if err := program(os.Args[1], os.Args[2:]); err != nil {
		fmt.Println(err)
		os.Exit(3)
	}
}

func program(task string, args []string) error {
	switch task {
	case "echo":
		fmt.Printf("%q %s\n", args, os.Getenv("GREETING"))
		return nil
	case "cat":
		text, err := os.ReadFile(args[0])
		fmt.Print(string(text))
		return err
	case "idle":
		time.Sleep(time.Hour)
	case "serve": // it holds a connection for as long as it lives
		conn, err := net.Dial("tcp", args[0])
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := produce("a"); err != nil {
			return err
		}
		_, err = io.ReadAll(conn)
		return err
	case "produce":
		return produce(args[0])
	case "consume":
		return consumeOne()
	}
	return fmt.Errorf("cannot %s", task)
}

func seeds() kgo.Opt {
	return kgo.SeedBrokers(strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")...)
}

func consumeOne() error {
	client, err := kgo.NewClient(seeds(), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.Balancers(kgo.RangeBalancer()))
	if err != nil {
		return err
	}
	defer client.Close()
	fetches := client.PollFetches(context.Background())
	fetches.EachRecord(func(r *kgo.Record) { fmt.Printf("got %s\n", r.Value) })
	return fetches.Err()
}

func produce(value string) error {
	client, err := kgo.NewClient(seeds())
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(context.Background(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr()
}

// run runs a script file, in which PROGRAM stands for the program above.
func run(t *testing.T, text string) script.Result {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	text = strings.ReplaceAll(text, "PROGRAM", beProgram+"=1 GORACE=atexit_sleep_ms=0 "+strconv.Quote(self))
	path := filepath.Join(t.TempDir(), "s.ksim")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return script.Run(t.Context(), script.File(path), io.Discard)
}

func want(t *testing.T, r script.Result, verdict script.Verdict, line int, parts ...string) {
	t.Helper()
	if r.Verdict != verdict || r.Line != line {
		t.Fatalf("want %s at line %d, got:\n%v\n%s", verdict, line, r, r.Output)
	}
	for _, part := range parts {
		if text := r.Output + r.String(); !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

const loss = `# acks=1 loses a record when the leader dies before its followers fetch
cluster brokers=3
topic orders replicas=1,2,3 min.insync.replicas=2
stall 2 3
produce orders acks=1 value=a
kill 1
heal
settle
expect partition orders/0 leader=2 isr=2,3
expect audit lost=1
`

func TestAFailureTellsWhereWhatAndWhy(t *testing.T) {
	want(t, run(t, loss), script.Passed, 0)
	want(t, run(t, strings.Replace(loss, "lost=1", "lost=0", 1)), script.Failed, 10,
		"s.ksim:10: expect audit lost=0: expected lost=0, actual lost=1", "> kill 1", "orders/0 is led by broker 2")
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	clean := loss + "produce orders acks=all\ntrace\n"
	for name, text := range map[string]string{
		"again":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + clean,
		"tabs":             strings.NewReplacer(" ", "\t", "\n", " \n\t").Replace(clean),
		"upper-case verbs": strings.NewReplacer("cluster", "CLUSTER", "produce", "PRODUCE", "expect", "Expect").Replace(clean),
		"blank lines":      "\n \n" + strings.ReplaceAll(clean, "\n", "\n\n"),
		"no final newline": strings.TrimSpace(clean),
		"acks=-1":          strings.Replace(clean, "acks=all", "acks=-1", 1),
	} {
		got := run(t, text)
		want(t, got, script.Passed, 0)
		if diff := cmp.Diff(run(t, clean).Output, strings.Replace(got.Output, "acks=-1", "acks=all", 1)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAWrongScriptIsInvalid(t *testing.T) {
	for text, reason := range map[string]string{
		"kill 4":                                "there is no broker 4",
		"topic t\ncluster brokers=1":            "must be the first step",
		"cluster brokers=0":                     "from 1 to 100",
		"cluster min.insync.replica=2":          `did you mean "min.insync.replicas"?`,
		"produce t acks=2":                      "acks must be one of",
		"produce t acks=1 idempotent=true":      "an idempotent producer needs acks=all",
		"produce t count=2000000":               "from 1 to 1000000",
		"produce t rate=0":                      "rate is a number per second",
		"produce t rate=NaN":                    "rate is a number per second",
		"produce t timeout=0s":                  "from 1ms to 24h",
		"produce t/0 partition=1":               "given twice",
		"produce t name=a &\nproduce t name=a":  "still running",
		"consume t auto-commit=on":              "needs a group",
		"consume t\ncommit":                     "nothing to commit",
		"commit t/0 offset=1":                   "goes with a group",
		"expect result failed=0":                "no workload",
		"produce t\nexpect rows handled=0":      "no consume step",
		"end nobody":                            "no workload has name=nobody",
		"exec background":                       "the program is missing",
		"exec sh -c 'echo a'":                   "single quotes",
		"exec ./missing":                        "missing",
		"exec PROGRAM echo\nwait program other": "no exec step has name=other",
	} {
		want(t, run(t, text), script.Invalid, 1+strings.Count(text, "\n"), reason)
	}
}

func TestAnEmptyScriptDoesNotPass(t *testing.T) {
	want(t, run(t, "# to do\n"), script.Invalid, 0, "has no steps")
}

func TestAScriptThatDoesNotParseRunsNoStep(t *testing.T) {
	r := run(t, "status\nexec PROGRAM echo\nkil 1")
	if want(t, r, script.Invalid, 3, `did you mean "kill"?`); r.Output != "" {
		t.Fatalf("it printed %q", r.Output)
	}
}

func TestAClusterThatNeverSettlesFails(t *testing.T) {
	want(t, run(t, "produce t rate=1 background\nsettle"), script.Failed, 2, "still changing")
}

func TestAProgramGetsItsArgumentsInOrder(t *testing.T) {
	want(t, run(t, `exec GREETING=hello PROGRAM echo -a --Flag=x b name=n "c d" --k="e f" "" background $HOME -- ; *`), script.Passed, 0,
		`["-a" "--Flag=x" "b" "name=n" "c d" "--k=e f" "" "background" "$HOME" "--" ";" "*"] hello`)
	want(t, run(t, "exec PROGRAM echo --to=${KSIM_CONTROL} $KAFKA_BOOTSTRAP_SERVERS"), script.Passed, 0, `["--to=http://127.0.0.1:`, `" "127.0.0.1:`)
	want(t, run(t, "exec PROGRAM cat s.ksim # in the script's folder"), script.Passed, 0, "# in the script's folder")
}

func TestRealAndSimulatedClientsShareTheCluster(t *testing.T) {
	want(t, run(t, `cluster brokers=2
		topic t
		exec PROGRAM produce a
		stop leader:t/0
		produce t value=b
		exec PROGRAM produce c &
		wait program within=3m
		consume t
		expect rows values=a,b,c`), script.Passed, 0)
}

func TestRealAndSimulatedConsumersShareAGroup(t *testing.T) {
	want(t, run(t, `topic t partitions=2
		consume t group=g client=a background
		advance 1s
		exec background PROGRAM consume
		wait parked join-group within=3m
		advance 3s
		wait rows partitions=0 within=3m
		produce t count=2
		wait program within=3m
		wait rows values=1 within=3m`), script.Passed, 0, "got 2")
}

func TestAProgramThatFailsFailsTheScript(t *testing.T) {
	want(t, run(t, "exec PROGRAM fly\nstatus"), script.Failed, 1, "cannot fly", "expected exit status 0, actual exit status 3")
	if text := run(t, "exec PROGRAM fly").String(); strings.Contains(text, "context canceled") {
		t.Errorf("the events give no reason:\n%s", text)
	}
	want(t, run(t, "topic t\nexec background PROGRAM fly\nsleep 1h"), script.Failed, 2, "actual exit status 3")
	want(t, run(t, "topic t\nexec timeout=10ms PROGRAM idle"), script.Failed, 2, "still running after 10ms")
}

func TestABackgroundProgramEndsWithItsScriptOrOnRequest(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	start := fmt.Sprintf("topic t\nexec background name=app PROGRAM serve %v\nwait partition t/0 records=1 within=3m\nexpect program app running=true\n", listener.Addr())
	for _, rest := range []string{"", "end app\nexpect program app running=false", "end crash\nexpect program running=false"} {
		want(t, run(t, start+rest), script.Passed, 0)
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		conn.SetDeadline(time.Now().Add(time.Minute))
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("the program still holds its connection")
		}
		conn.Close()
	}
}

func TestAnInterruptEndsAForegroundWorkload(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	path := filepath.Join(t.TempDir(), "s.ksim")
	if err := os.WriteFile(path, []byte("consume t for=3000d"), 0o644); err != nil {
		t.Fatal(err)
	}
	want(t, script.Run(ctx, script.File(path), io.Discard), script.Invalid, 1, "deadline exceeded")
}

func TestJUnitKeepsTextAsText(t *testing.T) {
	var report strings.Builder
	results := []script.Result{run(t, loss), run(t, `produce t value="</failure>&\x00"`+"\nexpect partition t/0 values=a"), run(t, "kil 1")}
	if err := script.WriteJUnit(&report, results); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Suite struct {
			Tests    int      `xml:"tests,attr"`
			Failed   int      `xml:"failures,attr"`
			Errors   int      `xml:"errors,attr"`
			Failures []string `xml:"testcase>failure"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(report.String()), &got); err != nil {
		t.Fatal(err)
	}
	if s := got.Suite; s.Tests != 3 || s.Failed != 1 || s.Errors != 1 || !strings.Contains(s.Failures[0], "actual values=</failure>&") {
		t.Fatal(report.String())
	}
}
