package service

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/trace"
)

const (
	// A report shows the lines around the first fault, and the last ones.
	linesBefore, linesAfter, lastLines = 2, 3, 5
	faultMark                          = "(the fault strikes)"
	longestLine                        = 300
	// shortestSecret keeps a password such as "test" from blotting out ordinary words.
	shortestSecret = 6
	// tracedLines go into a timeline from the start, and again from each fault. More would push out other acts.
	tracedLines = 1000
)

// log keeps those of the service's lines that a report shows.
type log struct {
	secrets []string
	// cluster is nil unless lines go into its trace. traced counts them since the last fault.
	cluster *standalone.Cluster
	traced  atomic.Int64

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
	l.trace(from, line)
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

// trace must not hold the log's lock, which markFault takes under the cluster's.
func (l *log) trace(from *process, line string) {
	count := l.traced.Add(1)
	if l.cluster == nil || count > tracedLines+1 {
		return
	} else if count > tracedLines {
		line = "(later lines are left out)"
	}
	l.cluster.Inspect(func(c *core.Cluster) { c.Act(trace.Act{Verb: trace.Print, Actor: from.actor(), Note: line}) })
}

// markFault keeps what the service says of a fault from being pushed out by its later work.
func (l *log) markFault() {
	l.traced.Store(0)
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
