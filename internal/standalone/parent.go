//go:build !windows

package standalone

import (
	"context"
	"os"
	"time"
)

// startedBy is read at once, so that a parent which exits during start-up is noticed too.
var startedBy = os.Getppid()

// UntilParentExits returns a context that ends when the process that started this one does.
func UntilParentExits(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for ctx.Err() == nil && os.Getppid() == startedBy {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return ctx
}
