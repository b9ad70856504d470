package standalone

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/gofrs/flock"
)

// Ready is the content of the ready file.
type Ready struct {
	Bootstrap string `json:"bootstrap"`
	Control   string `json:"control"`
	Registry  string `json:"registry,omitempty"`
	// Listeners holds the addresses on each listener, if there are several.
	Listeners map[string]string `json:"listeners,omitempty"`
	TLS       *tlsFiles         `json:"tls,omitempty"`
}

// readyLock is shared by the ksim that has written a ready file, for as long as that runs.
func readyLock(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// RemoveStaleReadyFile removes one that a killed ksim has left, which would pass for that of the next.
func RemoveStaleReadyFile(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	lock := readyLock(path)
	free, err := lock.TryLock()
	if _ = lock.Close(); free || err != nil {
		_ = os.Remove(path) // trouble shows when it is written
	}
}

// WriteReadyFile makes the file appear whole or not at all. remove spares it once another ksim has replaced it.
func (c *Cluster) WriteReadyFile(path string) (remove func(), err error) {
	ready := Ready{Bootstrap: c.Bootstrap(), Control: c.ControlURL(), Registry: c.registryURL, TLS: c.tls}
	if len(c.listeners) > 1 {
		ready.Listeners = map[string]string{}
		for i, l := range c.listeners {
			ready.Listeners[l.Name] = strings.Join(c.Server.Bootstrap(i), ",")
		}
	}
	content, err := json.Marshal(ready)
	if err != nil {
		return nil, err
	}
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(draft)
	mode := os.FileMode(0o644)
	if c.controlSecret != "" {
		mode = 0o600
	}
	if err = os.WriteFile(draft, append(content, '\n'), mode); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the ready file %s: %w", path, err)
	}
	lock := readyLock(path)
	_, _ = lock.TryRLock() // the file is of use without
	return func() {
		_ = lock.Close()
		RemoveStaleReadyFile(path)
	}, nil
}

// ReadReadyFile reads what WriteReadyFile wrote.
func ReadReadyFile(path string) (ready Ready, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return ready, fmt.Errorf("no cluster is ready: %w", err)
	}
	if json.Unmarshal(content, &ready) != nil || ready.Control == "" {
		return ready, fmt.Errorf("%s is not a ready file of ksim serve", path)
	}
	return ready, nil
}
