package check

import (
	"context"
	"net"
	"time"
)

// reserve takes over an address once its cluster has let go of it, and keeps it until ctx ends. A function
// that outlives its trial still dials there, and must not reach a later trial's cluster on the same port.
func reserve(ctx context.Context, addr string) {
	const pause = 20 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if listener, err := net.Listen("tcp", addr); err == nil {
			<-ctx.Done()
			_ = listener.Close() // it has served nobody
			return
		}
	}
}

// reserving runs a function, and reserves its addresses from the end of its context until it returns.
func reserving(ctx context.Context, addrs []string, run func(context.Context, []string) error) error {
	running, returned := context.WithCancel(context.Background())
	defer returned()
	for _, addr := range addrs {
		context.AfterFunc(ctx, func() { reserve(running, addr) })
	}
	return run(ctx, addrs)
}
