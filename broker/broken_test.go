package broker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/core"
)

// watchedTest keeps what a test is told, and its clean-up.
type watchedTest struct {
	testing.TB
	errors  []string
	cleanUp func()
}

func (w *watchedTest) Errorf(format string, args ...any) {
	w.errors = append(w.errors, fmt.Sprintf(format, args...))
}

func (w *watchedTest) Cleanup(f func()) { w.cleanUp = f }

func TestBugInTheCoreFailsTheTestOnceWithTheTrace(t *testing.T) {
	test := &watchedTest{TB: t}
	c := Start(test, Topic("orders"))
	_ = c.server.Do(func(*core.Cluster) error { panic("a planted bug") }) // as a timer would, with nobody to take the error
	test.cleanUp()
	if len(test.errors) != 1 || !strings.Contains(test.errors[0], "a planted bug") || !strings.Contains(test.errors[0], "topic orders") {
		t.Fatalf("the test was told %q", test.errors)
	}
}
