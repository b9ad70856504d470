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
	// A report shows the lines around the first fault, and the last ones.
	linesBefore, linesAfter, lastLines = 2, 3, 5
	faultMark                          = "(the fault strikes)"
	longestLine                        = 300
	// shortestSecret keeps a password such as "test" from blotting out ordinary words.
	shortestSecret = 6
)

// log keeps those of the service's lines that a report shows.
type log struct {
	secrets []string

	mu sync.Mutex
	// around is filled from the fault on, up to room lines. recent has what follows, of which skipped were dropped.
	around, recent []string
	room, skipped  int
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
	if line = fmt.Sprintf("[%d] %s", from.instance, line); len(l.around) < l.room {
		l.around = append(l.around, line)
		return
	}
	kept := lastLines
	if l.room == 0 {
		kept += linesBefore + linesAfter
	}
	dropped := max(0, len(l.recent)+1-kept)
	l.recent, l.skipped = append(l.recent[dropped:], line), l.skipped+dropped
}

// markFault keeps what the service says of a fault from being pushed out by its later work.
func (l *log) markFault() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.room == 0 {
		l.around = append(slices.Clone(l.recent[max(0, len(l.recent)-linesBefore):]), faultMark)
		l.recent, l.room, l.skipped = nil, len(l.around)+linesAfter, 0
	}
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
	switch {
	case len(l.around) == 1: // it has said nothing
		return nil
	case l.room > 0 && l.skipped > 0:
		return slices.Concat(l.around, []string{fmt.Sprintf("(%s left out)", plural(l.skipped, "line"))}, l.recent)
	}
	return slices.Concat(l.around, l.recent)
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
