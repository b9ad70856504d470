package standalone

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// Ready is the content of the ready file.
type Ready struct {
	Bootstrap string `json:"bootstrap"`
	Control   string `json:"control"`
	// Listeners holds the addresses on each listener, if there are several.
	Listeners map[string]string `json:"listeners,omitempty"`
	TLS       *tlsFiles         `json:"tls,omitempty"`
}

// WriteReadyFile makes the file appear whole or not at all.
func (c *Cluster) WriteReadyFile(path string) error {
	ready := Ready{Bootstrap: c.Bootstrap(), Control: c.ControlURL(), TLS: c.tls}
	if len(c.listeners) > 1 {
		ready.Listeners = map[string]string{}
		for i, l := range c.listeners {
			ready.Listeners[l.Name] = strings.Join(c.Addresses(i), ",")
		}
	}
	content, err := json.Marshal(ready)
	if err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(draft)
	if err = os.WriteFile(draft, append(content, '\n'), 0o644); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return fmt.Errorf("cannot write the ready file %s: %w", path, err)
	}
	return nil
}
