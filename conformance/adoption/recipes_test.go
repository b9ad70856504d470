//go:build adoption

package adoption

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// GitHub is not at hand, so this test runs the recipe's command lines on the host.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inRecipe(t *testing.T, path, pattern string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllSubmatch(must(os.ReadFile("../../recipes/"+path)), -1) {
		found = append(found, string(match[1]))
	}
	if found == nil {
		t.Fatalf("%s has no %s", path, pattern)
	}
	return found
}

func commandIn(t *testing.T, dir string, environment []string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), environment...), t.Output()
	return command
}

func TestTheWorkflowFailsOnALossAndKeepsItsTimeline(t *testing.T) {
	t.Parallel()
	const path = "github-actions/kafka-tests.yml"
	workspace, bin := t.TempDir(), t.TempDir()
	if err := os.Symlink(must(filepath.Abs("../..")), filepath.Join(workspace, ".ksim")); err != nil {
		t.Fatal(err)
	}
	environment := []string{"GOBIN=" + bin, "PATH=" + bin + ":" + os.Getenv("PATH")}
	for _, job := range []struct {
		step   string
		status int
	}{{"kill", 0}, {"wipe", 1}} {
		tests := fmt.Sprintf("#!/bin/sh\nksim ctl produce orders && ksim ctl %s all for=1s\n", job.step)
		if err := os.WriteFile(filepath.Join(workspace, "run-tests"), []byte(tests), 0o755); err != nil {
			t.Fatal(err)
		}
		steps := commandIn(t, workspace, environment, "sh", "-ec", strings.Join(inRecipe(t, path, `- run: (.*)`), "\n"))
		if err := steps.Run(); steps.ProcessState.ExitCode() != job.status {
			t.Errorf("after %s all, the job ends with %v, not status %d", job.step, err, job.status)
		}
	}
	paths := inRecipe(t, path, ` path: (.*)`)
	if page := must(os.ReadFile(filepath.Join(workspace, paths[len(paths)-1]))); !strings.Contains(string(page), "wipe") {
		t.Error("the page to upload does not tell of the loss")
	}
}
