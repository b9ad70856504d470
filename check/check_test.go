package check_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ksim/ksim/check"
	"github.com/ksim/ksim/internal/service/testdata/billing"
)

var orders = map[string]string{"orders": "testdata/orders.txt"}

func service(style billing.Style) check.Service {
	return check.Service{
		Func:   func(ctx context.Context, addrs []string) error { return style.Run(ctx, addrs, "") },
		Inputs: orders,
	}
}

// failure stands for a user's test, and keeps what ends it.
type failure struct {
	testing.TB
	message string
}

func (f *failure) Output() io.Writer { return io.Discard }
func (f *failure) Fatal(args ...any) { f.Fatalf("%s", fmt.Sprint(args...)) }
func (f *failure) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func wantFailure(t *testing.T, test func(testing.TB), parts ...string) {
	t.Helper()
	f, done := &failure{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(f)
	}()
	<-done
	for _, part := range parts {
		if !strings.Contains(f.message, part) {
			t.Fatalf("the test does not fail with %q, but with %q", part, f.message)
		}
	}
}

func TestAServiceThatCannotBeCheckedFailsTheTest(t *testing.T) {
	for want, change := range map[string]func(*check.Service){
		"either a Func or a Command": func(s *check.Service) { s.Command = []string{"billing"} },
		"no-such-program":            func(s *check.Service) { s.Func, s.Command = nil, []string{"no-such-program"} },
		"give the service an input":  func(s *check.Service) { s.Inputs = nil },
		"absent.txt":                 func(s *check.Service) { s.Inputs = map[string]string{"orders": "absent.txt"} },
		"absent/bug.ksim":            func(s *check.Service) { s.Out = "absent/bug.ksim" },
		"topic orders:x":             func(s *check.Service) { s.Topics = []string{"orders:x"} },
		"min.insync.replicas":        func(s *check.Service) { s.Settings = []string{"min.insync.replicas=many"} },
		"share.auto.offset.reset":    func(s *check.Service) { s.Init = "set-group g share.auto.offset.reset=soon" },
		"0.8":                        func(s *check.Service) { s.KafkaVersion = "0.8" },
		"no database": func(s *check.Service) {
			s.Reset = func(context.Context) error { return errors.New("no database") }
		},
	} {
		s := service(billing.AtLeastOnce)
		change(&s)
		wantFailure(t, func(t testing.TB) { check.Run(t, s) }, want)
	}
}

func TestFindEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := check.Find(ctx, check.Service{Inputs: orders, Func: func(ctx context.Context, _ []string) error {
		cancel()
		<-ctx.Done()
		return nil
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("it ends with %v", err)
	}
}

const crash = `
# The service crashes while its first write is on the way.
topic orders
topic invoices
service latency=50ms ./billing
input orders value=o-100 value=o-101
want invoices value="invoice for o-100" value="invoice for o-101"

start-service
run-until ready
catch produce topic=invoices
feed
run-until caught
kill-service
start-service
check-service
`

func TestAReplayFailsUntilTheServiceIsMended(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "crash.ksim")
	if err := os.WriteFile(script, []byte(crash), 0o644); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, func(t testing.TB) { check.Replay(t, script, service(billing.CommitsFirst)) }, "loses data", "o-100")
	check.Replay(t, script, service(billing.AtLeastOnce))
}
