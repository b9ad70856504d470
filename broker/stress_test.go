package broker_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/testseed"
)

// eventually is for what the runtime gives no signal of, such as the end of a goroutine.
func eventually(t *testing.T, problem func() string) {
	t.Helper()
	for ctx := limited(t); problem() != ""; time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatal(problem())
		}
	}
}

// descriptors counts the open files and sockets, or returns 0 where the system does not list them.
func descriptors() int {
	entries, _ := os.ReadDir("/dev/fd")
	return len(entries)
}

func TestThousandClustersShareNothingAndLeaveNothing(t *testing.T) {
	clusters := make([]*broker.Cluster, testseed.Repeats(1000))
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	t.Chdir(scratch)
	broker.Start(t).Close() // the runtime opens its poller on first use
	before := descriptors()

	pprof.Do(t.Context(), pprof.Labels("owner", "thousand"), func(context.Context) {
		inParallel(len(clusters), func(i int) {
			var err error
			if clusters[i], err = broker.New(broker.Brokers(1), broker.Topic("orders")); err != nil {
				t.Error(err)
				return
			}
			conn := dialRaw(t, clusters[i].Addrs()[0])
			defer conn.Close()
			conn.produce(-1, fmt.Sprint(i))
		})
		inParallel(len(clusters), func(i int) {
			if c := clusters[i]; c != nil {
				defer c.Close()
				equal(t, "values", c.Values("orders", 0, 1), []string{fmt.Sprint(i)})
				equal(t, "acknowledged", c.Audit().Acknowledged, 1)
			}
		})
	})

	if after := descriptors(); after > before {
		t.Errorf("%d files and sockets are open, and %d were", after, before)
	}
	if files, err := os.ReadDir(scratch); len(files) > 0 || err != nil {
		t.Errorf("left on the disk: %v, %v", files, err)
	}
	eventually(t, func() string {
		var stacks bytes.Buffer
		pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		if strings.Contains(stacks.String(), `"owner":"thousand"`) {
			return "goroutines are left:\n" + stacks.String()
		}
		return ""
	})
}

func inParallel(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

func TestCloseInterruptsAStepThatWouldTakeLong(t *testing.T) {
	for _, step := range []string{"advance 1000h", "settle", "cut 3 controller\nstop 3"} {
		c, err := broker.New(broker.ManualClock(), broker.Set("replica.lag.time.max.ms=2000000000"), broker.Topic("orders", "replicas=1,2"))
		equal(t, "error", err, nil)
		equal(t, "error", c.Run(limited(t), "produce orders background rate=100000"), nil)
		result, began := make(chan error), c.Now()
		go func() { result <- c.Run(t.Context(), step) }()
		eventually(t, func() string {
			if stacks := make([]byte, 1<<20); bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("SkipUntil")) {
				return ""
			}
			return step + " has not begun"
		})
		c.Close()
		wantError(t, <-result, "the cluster is closed")
		if skipped := c.Now().Sub(began); skipped >= 5*time.Minute { // the wait of stop, which is the shortest
			t.Errorf("%s went on for %v of cluster time", step, skipped)
		}
	}
}
