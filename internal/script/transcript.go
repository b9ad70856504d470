package script

import (
	"io"
	"sync"
)

// keptOutput limits what a report holds of a talkative program.
const keptOutput = 1 << 20

// transcript passes on what steps and programs print at the same time, and keeps the start of it.
type transcript struct {
	mu   sync.Mutex
	out  io.Writer
	kept []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[:min(len(p), keptOutput-len(t.kept))]...)
	return t.out.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}
