package main

import (
	"os"
	"path/filepath"
	"strings"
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
	wantExit(t, exitFailed, []string{"save", "--control", s.Control, script}, "is not a snapshot")
	wantExit(t, exitFailed, []string{"save", "--control", s.Control, tempFile(t, "ksim.data", "ksim-state 1\n")}, "of a data folder")
	wantExit(t, 0, []string{"save", "--control", s.Control, tempFile(t, "from-mktemp", "")})
	wantExit(t, 0, []string{"save", "--control", s.Control, path})
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 2 {
		t.Errorf("saving has left %v", files)
	}
}

func TestARefusedServeSparesOnlyTheReadyFileOfOneThatRuns(t *testing.T) {
	dir := t.TempDir()
	first := startServe(t, "--data-dir", dir)
	second := []string{"serve", "--port", "0", "--ready-file", first.readyFile, "--data-dir", dir}
	wantExit(t, exitUsage, second, "another ksim")
	wantExit(t, 0, []string{"ctl", "--ready-file", first.readyFile, "status"})
	first.command.Process.Kill()
	first.command.Wait()
	wantExit(t, exitUsage, append(second, "--brokers", "2"), "has 3 brokers")
	if _, err := os.Stat(first.readyFile); err == nil {
		t.Error("the ready file of a killed ksim is still there")
	}
}

func TestASettingThatIsLeftOutStaysWithANoticeButNotWithEnv(t *testing.T) {
	dir := t.TempDir()
	startServe(t, "--data-dir", dir, "--set", "num.partitions=2", "--set", "min.insync.replicas=3").terminate()
	s := startServe(t, "--data-dir", dir, "--topic", "kept")
	s.ctl(0, "expect topic kept partitions=2")
	if s.terminate(); !strings.Contains(s.log.String(), "min.insync.replicas=3 num.partitions=2") {
		t.Errorf("the log is %q", &s.log)
	}
	t.Setenv("KAFKA_NODE_ID", "0")
	startServe(t, "--env", "--topic", "t").ctl(0, "expect partition t/0 leader=0")
	s = startServe(t, "--data-dir", dir, "--env", "--topic", "fresh")
	s.ctl(0, "expect topic fresh partitions=1")
	s.ctl(0, "produce fresh retries=0 idempotent=off", "1 of 1 record acknowledged")
}
