package broker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ksim/ksim/internal/server"
)

func (c *Cluster) notice(text string) {
	c.mu.Lock()
	logf := c.logf
	if c.test != nil {
		c.logging.Add(1)
		defer c.logging.Done()
	}
	c.mu.Unlock()
	logf("ksim: %s", text)
}

func (c *Cluster) reportBroken(err error) { c.broke.Do(func() { _ = c.loudly(err) }) }

// checked fails the test, if there is one, with an error that is not nil. A call from a hook or
// another goroutine that the end of the test cuts short is no failure.
func (c *Cluster) checked(err error) error {
	if err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.test == nil {
		return err
	}
	if cutShort := errors.Is(err, context.Canceled) || errors.Is(err, server.ErrClosed); !cutShort ||
		c.test.Context().Err() == nil {
		c.test.Errorf("ksim: %s%v", callSite(), err)
	}
	return err
}

// loudly is checked for an error that no caller may be there to receive.
func (c *Cluster) loudly(err error) error {
	c.mu.Lock()
	hasTest := c.test != nil
	c.mu.Unlock()
	if err != nil && !hasTest {
		c.notice(err.Error())
	}
	return c.checked(err)
}

// callSite names the line that called into this package, as "file.go:12: ". It spares every method
// a call of t.Helper.
func callSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	self, _ := frames.Next()
	own := strings.TrimSuffix(self.Function, "callSite")
	for {
		frame, more := frames.Next()
		if !strings.HasPrefix(frame.Function, own) {
			return fmt.Sprintf("%s:%d: ", filepath.Base(frame.File), frame.Line)
		}
		if !more {
			return ""
		}
	}
}
