package service

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	keptLines   = 10
	longestLine = 300
	// shortestSecret keeps a password such as "test" from blotting out ordinary words.
	shortestSecret = 6
)

// log keeps the last lines that the service has printed.
type log struct {
	secrets []string

	mu    sync.Mutex
	lines []string
}

var (
	controlCodes = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0a-\x1f\x7f]`)
	// stackFrame is a line of a trace in Java or JavaScript, which would push out the message above it.
	stackFrame = regexp.MustCompile(`^\s+(at |\.\.\. \d+ )`)
)

func (l *log) add(from *process, line string) {
	if line = l.clean(line); strings.TrimSpace(line) == "" || stackFrame.MatchString(line) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines[max(0, len(l.lines)-keptLines+1):], fmt.Sprintf("[%d] %s", from.instance, line))
}

func (l *log) clean(line string) string {
	for _, secret := range l.secrets {
		if len(secret) >= shortestSecret {
			line = strings.ReplaceAll(line, secret, "[hidden]")
		}
	}
	if line = controlCodes.ReplaceAllString(line, ""); len(line) > longestLine {
		line = line[:longestLine] + "..."
	}
	return strings.ToValidUTF8(line, "?")
}

func (l *log) tail() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

// lineWriter is the output of one process.
type lineWriter struct {
	log     *log
	from    *process
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	const longestKept = 64 << 10
	for rest, ended := p, true; ended; {
		var line []byte
		line, rest, ended = bytes.Cut(rest, []byte("\n"))
		if w.partial = append(w.partial, line[:min(len(line), longestKept-len(w.partial))]...); ended {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	w.log.add(w.from, string(w.partial))
	w.partial = w.partial[:0]
}
