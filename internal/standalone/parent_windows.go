package standalone

import (
	"context"
	"os"
)

// UntilParentExits returns a context that ends when the process that started this one does.
func UntilParentExits(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		// Windows keeps the id of a parent that has exited, but lets any process be waited for.
		if parent, err := os.FindProcess(os.Getppid()); err == nil {
			_, _ = parent.Wait()
		}
	}()
	return ctx
}
