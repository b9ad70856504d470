package server

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

// Hook sees a client's request before the broker does. It answers it by returning a response.
type Hook func(ctx context.Context, broker int32, clientID string, request kmsg.Request) kmsg.Response

// AddHook adds a hook behind those that are there.
func (s *Server) AddHook(hook Hook) (remove func()) {
	s.editHooks(func(hooks []*Hook) []*Hook { return append(hooks, &hook) })
	return func() {
		s.editHooks(func(hooks []*Hook) []*Hook {
			return slices.DeleteFunc(hooks, func(other *Hook) bool { return other == &hook })
		})
	}
}

func (s *Server) editHooks(edit func([]*Hook) []*Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var hooks []*Hook
	if current := s.hooks.Load(); current != nil {
		hooks = slices.Clone(*current)
	}
	s.hooks.Store(new(edit(hooks)))
}

// callUser runs the user's code, and returns false if the broker or the server ended the connection
// first. The code gets a goroutine of its own, so that Close need not wait for it, and it may call
// Close. Its context also ends when the client hangs up.
func (c *conn) callUser(f func(context.Context)) bool {
	c.outbox.flush()
	over, stop := context.WithCancel(c.alive)
	returned := make(chan struct{})
	go func() {
		defer stop()
		defer close(returned) // also when f calls t.FailNow
		f(c.wanted)
	}()
	if !c.inlet.watch(over.Done()) {
		c.abandon()
		<-over.Done()
	}
	select {
	case <-returned:
		return true
	default:
		return false
	}
}

// announceToAudit tells of a request that hooks may hold, change or answer. It returns nil without hooks.
func (c *conn) announceToAudit(request kmsg.Request) (held *core.Held) {
	if !c.isHooked() {
		return nil
	}
	held = core.NewHeld(request, c.clientID)
	if c.do(func(*core.Cluster) error { c.core.Announce(held); c.hooked = true; return nil }) != nil {
		return nil
	}
	return held
}

func (c *conn) isHooked() bool {
	hooks := c.server.hooks.Load()
	return hooks != nil && len(*hooks) > 0 && !c.dismissed.Load()
}

// runHooks returns the first hook's answer, or false if the connection ended first.
func (c *conn) runHooks(request kmsg.Request) (kmsg.Response, bool) {
	hooks := c.server.hooks.Load()
	var answer kmsg.Response
	clientID := c.clientID
	returned := c.callUser(func(ctx context.Context) {
		for _, hook := range *hooks {
			if answer = (*hook)(ctx, c.broker, clientID, request); answer != nil {
				return
			}
		}
	})
	if !returned || answer == nil {
		return nil, returned
	}
	if answer.Key() != request.Key() {
		c.complain(fmt.Errorf("a hook answered its %s with a %s response",
			kmsg.NameForKey(request.Key()), kmsg.NameForKey(answer.Key())))
		return nil, false
	}
	answer.SetVersion(request.GetVersion())
	return answer, true
}
