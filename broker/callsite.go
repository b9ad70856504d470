package broker

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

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
