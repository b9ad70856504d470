//go:build adoption

package adoption

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Neither Docker nor GitHub is at hand, so these tests run the recipes' command lines on the host.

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

func TestTheContainersCommandLines(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "ksim")
	instruction := func(prefix string) string { return inRecipe(t, "docker/Dockerfile", "^"+prefix+" (.*)")[0] }
	words := func(prefix string) (words []string) {
		if err := json.Unmarshal([]byte(instruction(prefix)), &words); err != nil {
			t.Fatal(err)
		}
		return words
	}
	entry := words("ENTRYPOINT")[0]
	if err := commandIn(t, "../..", nil, "sh", "-c", strings.Replace(instruction("RUN"), entry, binary, 1)).Run(); err != nil {
		t.Fatal(err)
	}
	var compose struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	if err := json.Unmarshal(must(commandIn(t, "../../recipes/docker", []string{"KSIM_CONTROL_SECRET=s3cret"}, "docker-compose", "config", "--format=json").Output()), &compose); err != nil {
		t.Fatal(err)
	}

	service, app := compose.Services["ksim"], compose.Services["app"]
	for secret, serve := range map[string][]string{"": words("CMD"), service.Environment["KSIM_CONTROL_SECRET"]: service.Command} {
		variable, _, _ := strings.Cut(instruction("ENV"), "=")
		readyFile := filepath.Join(t.TempDir(), "ready.json")
		image := []string{variable + "=" + readyFile, "KSIM_CONTROL_SECRET=" + secret}
		bootstrap, control := serveOnFreePorts(t, binary, serve, image, readyFile)
		if err := write(t, kgo.SeedBrokers(strings.Split(bootstrap["host"], ",")...), kgo.AllowAutoTopicCreation()); err != nil {
			t.Errorf("from the host: %v", err)
		}
		if inside := bootstrap["docker"]; inside != "" {
			if err := write(t, kgo.SeedBrokers(strings.Split(inside, ",")...), kgo.Dialer(dialInComposeNetwork)); err != nil {
				t.Errorf("from a container: %v", err)
			}
		}
		if err := commandIn(t, "", image, append([]string{binary}, words(`HEALTHCHECK \S+ CMD`)[1:]...)...).Run(); err != nil {
			t.Errorf("the health check: %v", err)
		}
		given := strings.Replace(app.Environment["KSIM_CONTROL"], "ksim:9091", control, 1)
		if err := commandIn(t, "", []string{"KSIM_CONTROL=" + given}, append([]string{binary}, app.Command...)...).Run(); (err == nil) != (secret != "") {
			t.Errorf("the other service, against the secret %q: %v", secret, err)
		}
	}
}

// serveOnFreePorts returns each listener's addresses, and that of the control endpoint.
func serveOnFreePorts(t *testing.T, binary string, args, environment []string, readyFile string) (listeners map[string]string, control string) {
	t.Helper()
	command := []string{binary}
	for _, arg := range args {
		command = append(command, regexp.MustCompile(`0\.0\.0\.0:\d+`).ReplaceAllString(arg, "0.0.0.0:0"))
	}
	server := commandIn(t, "", environment, command...)
	stdout := must(server.StdoutPipe())
	if err := server.Start(); err != nil || !bufio.NewScanner(stdout).Scan() {
		t.Fatalf("ksim %q did not start: %v", args, err)
	}
	t.Cleanup(func() { server.Wait() })
	var ready struct {
		Bootstrap, Control string
		Listeners          map[string]string
	}
	if err := json.Unmarshal(must(os.ReadFile(readyFile)), &ready); err != nil {
		t.Fatal(err)
	}
	return map[string]string{"host": ready.Bootstrap, "docker": ready.Listeners["docker"]}, must(url.Parse(ready.Control)).Host
}

// dialInComposeNetwork knows the service by its name alone, as another container does.
func dialInComposeNetwork(ctx context.Context, network, address string) (net.Conn, error) {
	port, ok := strings.CutPrefix(address, "ksim:")
	if !ok {
		return nil, fmt.Errorf("a container cannot reach %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
}
