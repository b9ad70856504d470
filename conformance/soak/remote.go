//go:build clients

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
)

// remote is the soak's end of the cluster's process.
type remote struct {
	addresses
	stop func() error
}

func startCluster(o options) (*remote, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(self)
	process.Env, process.Stderr = append(os.Environ(), roleVariable+"="+o.role), o.log
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return nil, err
	}
	r := &remote{stop: func() error { return errors.Join(stdin.Close(), process.Wait()) }}
	if err := json.NewDecoder(stdout).Decode(&r.addresses); err != nil {
		return nil, fmt.Errorf("the cluster did not start: %w", errors.Join(err, r.stop()))
	}
	return r, nil
}

func (r *remote) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.Control+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, answer)
	}
	return answer, err
}

func (r *remote) steps(ctx context.Context, lines ...string) error {
	_, err := r.call(ctx, http.MethodPost, "/steps", strings.Join(lines, "\n"))
	return err
}

func (r *remote) get(ctx context.Context, path string, into any) error {
	answer, err := r.call(ctx, http.MethodGet, path, "")
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

// saveHeap does nothing without a prefix.
func (r *remote) saveHeap(ctx context.Context, prefix, suffix string) error {
	if prefix == "" {
		return nil
	}
	profile, err := r.call(ctx, http.MethodGet, "/heap?gc=1", "")
	if err != nil {
		return err
	}
	return os.WriteFile(prefix+suffix, profile, 0o600)
}
