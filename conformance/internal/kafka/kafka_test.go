//go:build kafka

package kafka

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/ksim/ksim/internal/batch"
)

func TestPowerLossKeepsOnlyWhatWasSynced(t *testing.T) {
	pair := func(offset int64, value string) []byte {
		b := batch.Build(batch.Options{}, batch.Record{Value: []byte(value)}, batch.Record{})
		b.Stamp(offset, 0)
		return b.Bytes
	}
	a, b, c := pair(0, "a"), pair(2, "b"), pair(4, "c")
	segment := slices.Concat(a, b, c)
	for name, test := range map[string]struct {
		flushed       []byte
		recoveryPoint int64
		batches       int
	}{
		"nothing":                  {},
		"below the recovery point": {recoveryPoint: 4, batches: 2},
		"a trim inside a batch":    {recoveryPoint: 3, batches: 1},
		"flushed":                  {flushed: slices.Concat(a, b), recoveryPoint: 1, batches: 2},
		"rewritten since a flush":  {flushed: slices.Concat(a, pair(2, "x"), c), batches: 1},
	} {
		if got, want := durableSize(segment, test.flushed, test.recoveryPoint), test.batches*len(a); got != want {
			t.Errorf("%s: %d bytes are kept, want %d", name, got, want)
		}
	}
}

// The lifeline also closes when this process is killed.
func TestAPausedChildEndsWithTheLifeline(t *testing.T) {
	dir := t.TempDir()
	j, err := newJava(dir, dir, Config{})
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command("sleep", "60")
	child.SysProcAttr = j.command().SysProcAttr
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	child.Process.Signal(syscall.SIGSTOP)
	j.close()
	if child.Wait(); child.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Errorf("the child ended with %v", child.ProcessState)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the data is still there")
	}
}
