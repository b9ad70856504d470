package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASavedClusterStartsOthers(t *testing.T) {
	s := startServe(t, "--brokers", "2", "--topic", "orders")
	s.ctl(0, "seed orders value=a")
	script := tempFile(t, "s.ksim", "cluster from=shop.snapshot\nseed orders value=b\nreset\nexpect partition orders/0 values=a isr=1,2")
	path := filepath.Join(filepath.Dir(script), "shop.snapshot")
	wantExit(t, exitUsage, []string{"run", script}, "s.ksim:1", "cannot load the snapshot "+path)
	wantExit(t, 0, []string{"save", "--control", s.Control, path})
	wantExit(t, exitFailed, []string{"save", "--control", s.Control + "/wrong", path}, "404") // and leaves the file as it is
	wantExit(t, 0, []string{"run", script})
	wantExit(t, 0, []string{"exec", "--from", path, "--topic", "orders", "--", ownPath(t), "ctl", "expect partition orders/0 values=a"})
	wantExit(t, exitUsage, []string{"serve", "--from", path, "--brokers", "3"}, "has 2 brokers, not 3")
	wantExit(t, exitUsage, []string{"serve", "--from", script}, "is not saved state")
	wantExit(t, exitUsage, []string{"serve", "--data-dir", ""}, "need a path")
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 2 {
		t.Errorf("saving has left %v", files)
	}
}
